"""The barncast domain: stages, models and formats. No Kafka, no web, no wall clock."""
