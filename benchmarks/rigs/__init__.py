"""Real brokers, workers and input for benchmarks and fault runs."""
