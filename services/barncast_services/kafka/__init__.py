"""The Kafka driver. Nothing outside this package imports aiokafka or Faust."""
