"""House values with the limits that applied to them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from barncast.alerts.limits import climate_limits, emergency_limits
from barncast.quantities import QUANTITIES, TEMPERATURE
from barncast.stream.block import Block
from barncast.stream.names import Names

LIMITS = ("low", "high", "emergency_low", "emergency_high")


def house_points(block: Block, names: Names, houses: Sequence[int] | None = None) -> pd.DataFrame:
    """A row for each house value, of all houses or of these. A limit is NaN where none applies."""
    nodes = names.nodes.take(block.rows["series"])
    wanted = (
        nodes["whole_house"] if houses is None else nodes["whole_house"] & np.isin(nodes["house"], houses)
    )
    rows, quantities = block.rows.compress(wanted), nodes["quantity"][wanted]
    frames = block.frames.take(block.frame_of_row[wanted])
    emergency = np.where(quantities == TEMPERATURE, emergency_limits(frames), np.inf)
    limits = np.vstack((climate_limits(frames, quantities), emergency))
    return pd.DataFrame(
        {
            "house": frames["house"],
            "quantity": pd.Categorical.from_codes(
                quantities, pd.Index([quantity.name for quantity in QUANTITIES])
            ),
            "time_ms": frames["time_ms"],
            **{column: rows[column] for column in ("value", "measured", "quality")},
            **dict(zip(LIMITS, np.where(np.isinf(limits), np.nan, limits), strict=True)),
        }
    )
