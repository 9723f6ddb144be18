"""The kinds of model that `barncast train` can train."""

from barncast.training.kind import Kind
from barncast.training.networks.kinds import NETWORKS

KINDS: dict[str, Kind] = {**NETWORKS}

DEFAULT_KIND = "se-tcn-transformer-plus"
