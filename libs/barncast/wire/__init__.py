"""Records as Avro bytes, for Kafka and for the embedded log alike."""
