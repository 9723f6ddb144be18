"""Takes readings in, and writes the heartbeat."""
