"""When a thermometer's exact 0 is not real. The filter and the emergency rule must agree on it."""

ZERO_REACH_C = 3.0
"""Its reading before must have been this near."""
FAR_FROM_ZERO_C = 10.0
"""No other thermometer in the house may read this much."""
