"""The kinds of model that `barncast train` can train."""

from barncast.training.kind import Kind
from barncast.training.networks.kinds import NETWORKS
from barncast.training.next_day.kinds import NEXT_DAY
from barncast.training.tuned.kind import TUNED

KINDS: dict[str, Kind] = {"tuned": TUNED, **NETWORKS}
"""Those that forecast trajectories."""

TRAINABLE = KINDS | NEXT_DAY

DEFAULT_KIND = "tuned"
