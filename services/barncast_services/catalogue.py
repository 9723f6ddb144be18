"""The services that `barncast run` knows. A stage belongs to the service that its name starts with."""

SERVICE_PORTS = {
    "ingest": 8000,
    "aggregate": 8001,
    "filter": 8002,
    "derive": 8003,
    "forecast": 8004,
    "alert": 8005,
}
"""Default ports differ, so that one worker of each can share a machine."""

STAGE_SERVICES = [service for service in SERVICE_PORTS if service != "ingest"]
