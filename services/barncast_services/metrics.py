"""Every metric that barncast exports. No label holds a name that a user chose."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

READINGS = Counter(
    "barncast_readings", "Posted readings, by whether they were accepted or rejected", ["result"]
)
EMPTY_POINTS = Counter("barncast_empty_points", "Uplinks and other points that came without values")
BROKERS_DOWN = Gauge("barncast_mqtt_brokers_down", "MQTT brokers that ingest is not connected to")
RECORDS = Counter("barncast_records", "Records of its input that a stage has processed", ["stage"])
DEAD_LETTERS = Counter("barncast_dead_letters", "Input that could not be used", ["kind"])
FORECASTS = Counter(
    "barncast_forecasts", "Trajectories, by the standing of their trained model", ["standing"]
)
FALLBACKS = Counter(
    "barncast_model_fallbacks", "Series in which a trained model lost its place", ["standing"]
)
_CHECK = ["quantity", "horizon_min", "served_by"]
FORECAST_CHECKS = Counter("barncast_forecast_checks", "Forecasts that were compared with the outcome", _CHECK)
FORECAST_INSIDE = Counter("barncast_forecast_inside", "Those whose 80 % band held the outcome", _CHECK)
FORECAST_ERROR = Counter("barncast_forecast_error", "Their absolute errors, in the quantity's unit", _CHECK)
ALERTS = Counter("barncast_alerts", "Alarms raised and cleared", ["kind", "state"])
FAULTS = Counter("barncast_faults", "Faults after which a service went back to what was stored", ["stage"])
LAG = Gauge(
    "barncast_lag_records", "Offsets of its input that a stage has yet to read", ["stage", "partition"]
)
COMMIT_SECONDS = Histogram("barncast_commit_seconds", "Time to store outputs, state and offsets", ["stage"])
RESTORE_SECONDS = Histogram(
    "barncast_restore_seconds", "Time to load a partition's state", ["stage"], buckets=(0.1, 1, 10, 60, 600)
)
