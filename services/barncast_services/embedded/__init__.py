"""The embedded driver: every service in one process, on SQLite."""
