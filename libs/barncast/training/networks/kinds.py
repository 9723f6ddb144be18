"""The networks' lines in the table of kinds."""

from barncast.training.kind import Kind

NETWORKS: dict[str, Kind] = {}
