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
ALERTS = Counter("barncast_alerts", "Alarms raised and cleared", ["kind", "state"])
FAULTS = Counter("barncast_faults", "Faults after which a service went back to what was stored", ["stage"])
LAG = Gauge(
    "barncast_lag_records", "Offsets of its input that a stage has yet to read", ["stage", "partition"]
)
COMMIT_SECONDS = Histogram("barncast_commit_seconds", "Time to store outputs, state and offsets", ["stage"])
RESTORE_SECONDS = Histogram(
    "barncast_restore_seconds", "Time to load a partition's state", ["stage"], buckets=(0.1, 1, 10, 60, 600)
)
