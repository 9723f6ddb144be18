"""Time is milliseconds since 1970 in UTC, everywhere."""

from datetime import UTC, datetime

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

STEP_MS = 5 * MINUTE_MS
"""A window is [t - STEP_MS, t), and carries t."""
HEARTBEAT_MS = 10 * SECOND_MS

NEVER = -(2**62)
"""Before every real time, with room to add or subtract a duration."""
FOREVER = 2**62
LATEST_MS = 2**47
"""Far ahead, but still a date that Python can print."""


def iso(time_ms: int) -> str:
    """ISO 8601 in UTC, to the second."""
    return datetime.fromtimestamp(time_ms // SECOND_MS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
