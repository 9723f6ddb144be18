"""The charts that the console and the report share."""
