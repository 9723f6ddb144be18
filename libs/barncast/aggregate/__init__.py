"""Readings into event-time windows."""
