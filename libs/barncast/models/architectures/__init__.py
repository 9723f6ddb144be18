"""The networks in torch. A body turns (houses, steps, channels) into one or more vectors for a head."""
