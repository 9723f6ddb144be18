"""Chooses a network's targets and inputs, from the part of the history that it learns from."""

import numpy as np

from barncast.errors import InputError
from barncast.forecast.trajectory import HORIZONS_MIN
from barncast.models.designs import WINDOW_MIN, AnyDesign, BroilerDesign, DuckDesign
from barncast.models.predictor import AGE
from barncast.models.recipe import Recipe
from barncast.quantities import CODE, QUANTITIES, Role
from barncast.training.correlation import pearson
from barncast.training.networks.split import Split, least_history_h
from barncast.training.timelines import Timelines

_APPARENT = "apparent_temperature_c"
_NEARLY_ALWAYS = 0.8
"""A published network stops where an input is missing. So by default it takes none that often is."""


def choose(design: AnyDesign, parts: Split) -> Recipe:
    if unknown := [minutes for minutes in design.horizons_min if minutes not in HORIZONS_MIN]:
        raise InputError(f"horizons_min: {unknown[0]} is not one of {', '.join(map(str, HORIZONS_MIN))}")
    for name in (*design.targets, *design.inputs):
        _check_present(name, parts.lines)
    known = ~np.isnan(parts.lines.levels[parts.learnt])
    shares = dict(zip(parts.lines.columns, known.sum(axis=0) / max(len(known), 1), strict=True))
    usable = [
        name for name, share in shares.items() if share >= (0.01 if design.improved else _NEARLY_ALWAYS)
    ]
    targets = _targets(design, parts, usable)

    # A derived value repeats its inputs, and an age has no changes for the improved form to read.
    offered = design.inputs or [
        name for name in usable if (not design.improved if name == AGE else _role(name) != Role.DERIVED)
    ]
    if design.rolls_forward:
        offered = targets
    strengths = pearson(parts.lines, parts.learnt).abs().fillna(0)
    chosen = {}
    for target in targets:
        others = strengths.loc[[name for name in dict.fromkeys(offered) if name != target], target]
        others = others.sort_values(ascending=False, kind="stable")
        if isinstance(design, DuckDesign):
            others = others.iloc[: design.top_k - 1]
        elif isinstance(design, BroilerDesign):
            others = others[others >= design.least_correlation]
        chosen[target] = (target, *others.index)
    inputs = tuple(dict.fromkeys((*targets, *(name for names in chosen.values() for name in names))))
    return Recipe(design=design, targets=targets, inputs=inputs, chosen=chosen)


def _targets(design: AnyDesign, parts: Split, usable: list[str]) -> tuple[str, ...]:
    wanted = tuple(dict.fromkeys(design.targets))
    for name in wanted:
        if name == AGE or not QUANTITIES[CODE[name]].is_forecast:
            raise InputError(f"targets: {name} is not a value that barncast forecasts")
    if not wanted:
        usual = design.usual_targets
        if design.improved:
            usual = tuple(dict.fromkeys((*usual, "temperature_c", "humidity_pct")))
        present = [name for name in usual if name in parts.lines.columns]
        if not present:
            _check_present(usual[0], parts.lines)
        wanted = tuple([name for name in present if name in usable] or present)

    longest = design.horizons_min[-1]
    taught = tuple(name for name in wanted if parts.can_teach(name, longest))
    if not taught or (design.targets and taught != wanted):
        name = next(name for name in wanted if name not in taught)
        measured = parts.lines.measured[:, parts.lines.column(name)]
        most = np.bincount(parts.lines.house[measured]).max(initial=0)
        raise InputError(
            f"there is too little history of {name} to forecast {longest} minutes ahead. That takes "
            f"{least_history_h(longest // WINDOW_MIN)} hours of one house, up to its last reading; "
            f"the most that a house has is {most * WINDOW_MIN / 60:.1f}"
        )
    return taught


def _check_present(name: str, lines: Timelines) -> None:
    if name == _APPARENT and name not in lines.columns:
        raise InputError(
            f"there is no {name} in the data: it is derived for broiler houses whose batches are in "
            "farms.toml. Give --config, or choose other targets, as with --set targets=temperature_c"
        )
    lines.column(name)


def _role(name: str) -> Role:
    return QUANTITIES[CODE[name]].role
