"""The kinds of model that `barncast train` can train."""

from barncast.training.kind import Kind
from barncast.training.networks.kinds import NETWORKS
from barncast.training.tuned.kind import TUNED

KINDS: dict[str, Kind] = {"tuned": TUNED, **NETWORKS}

DEFAULT_KIND = "tuned"
