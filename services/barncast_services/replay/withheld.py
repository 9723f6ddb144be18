"""Why houses end a replay with no estimate of ammonia."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from barncast.ammonia.estimator import EXPIRY_DAYS
from barncast.quantities import CODE
from barncast.stream.block import Block, Quality
from barncast.stream.names import Names

_WITHHELD = CODE["nh3_estimate_withheld"]
_AMMONIA = (CODE["nh3_ppm"], CODE["nh3_estimate_ppm"], _WITHHELD)
_REASONS = {
    Quality.UNCALIBRATED: "it needs a day with a probe, in these files or through --calibration",
    Quality.FEW_LABELS: "the probe gave too few readings; it needs a day",
    Quality.DEAD_PROBE: "the probe reads 0 or is faulty",
    Quality.OTHER_SPECIES: "the calibration is for another species",
    Quality.EXPIRED: f"the calibration is over {EXPIRY_DAYS} days old",
    Quality.NO_CO2: "there is no CO2 reading",
    Quality.LITTLE_CO2: "the CO2 is hardly above the outdoor level",
    Quality.EMPTY_HOUSE: "the house is empty",
}


class Withheld:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._reasons: dict[int, int] = {}

    def add(self, block: Block) -> None:
        nodes = self._names.nodes.take(block.rows["series"])
        rows = np.flatnonzero(nodes["whole_house"] & np.isin(nodes["quantity"], _AMMONIA))
        reasons = block.rows["quality"][rows] * (nodes["quantity"][rows] == _WITHHELD)
        self._reasons.update(zip(nodes["house"][rows].tolist(), reasons.tolist(), strict=True))

    def lines(self) -> Iterator[str]:
        houses = defaultdict(list)
        for house, reason in self._reasons.items():
            if reason:
                houses[Quality(reason)].append(self._names.paths[house][1])
        for reason, names in sorted(houses.items()):
            some = ", ".join(sorted(names)[:3]) + " and more" * (len(names) > 3)
            yield f"No ammonia estimate at the end for {some}: {_REASONS[reason]}."
