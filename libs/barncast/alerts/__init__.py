"""Alarms: their limits, when they are raised and cleared, and what they say."""
