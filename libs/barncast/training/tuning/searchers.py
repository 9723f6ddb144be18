"""Three ways to search. Each yields a point, and is sent the point that was tried, with its loss.

A search is resumed by sending it its stored trials, so none has state to save.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple, TypeAlias

import numpy as np
import optuna

from barncast.arrays import Floats


class Tried(NamedTuple):
    point: Floats
    loss: float
    """Infinite if the trial failed."""


@dataclass(frozen=True)
class Plan:
    trials: int = 30
    population: int = 4
    radius: float = 0.2
    """The pelicans' R: how far they range on the water, as a share of each coordinate."""


Search: TypeAlias = Generator[Floats, Tried, None]


def pelicans(dimensions: int, plan: Plan, seed: int) -> Search:
    """The pelican optimisation algorithm, by equations 2 to 6 of the paper. The prey costs a trial too."""
    random, flock = np.random.default_rng(seed), []
    for point in random.random((plan.population, dimensions)):
        flock.append((yield point))
    rounds = ceil((plan.trials - plan.population) / (1 + 2 * plan.population))
    for done in range(rounds):  # t counts from 0, or the last round's flights would go nowhere
        prey = yield random.random(dimensions)
        for at, own in enumerate(flock):
            towards = prey.point - random.integers(1, 3) * own.point
            step = random.random(dimensions) * (towards if prey.loss < own.loss else own.point - prey.point)
            own = _better(own, (yield (own.point + step).clip(0, 1)))
            step = plan.radius * (1 - done / rounds) * (2 * random.random(dimensions) - 1) * own.point
            flock[at] = _better(own, (yield (own.point + step).clip(0, 1)))


def swarm(dimensions: int, plan: Plan, seed: int) -> Search:
    """Particle swarm optimisation with Clerc's constriction. It starts where the pelicans of its seed do."""
    inertia, pull = 0.7298, 1.4962
    random, bests = np.random.default_rng(seed), []
    points = random.random((plan.population, dimensions))
    for point in points:
        bests.append((yield point.copy()))
    speeds = (random.random(points.shape) - points) / 2
    while True:
        for at, point in enumerate(points):
            leader = min(bests, key=lambda tried: tried.loss)
            pulls = random.random((2, dimensions)) * [bests[at].point - point, leader.point - point]
            speeds[at] = inertia * speeds[at] + pull * pulls.sum(axis=0)
            tried = yield (point + speeds[at]).clip(0, 1)
            speeds[at], points[at], bests[at] = tried.point - point, tried.point, _better(bests[at], tried)


def at_random(dimensions: int, plan: Plan, seed: int) -> Search:
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    while True:
        trial = study.ask()
        yield np.array([trial.suggest_float(str(axis), 0, 1) for axis in range(dimensions)])


def _better(old: Tried, new: Tried) -> Tried:
    return new if new.loss < old.loss else old


SEARCHERS: dict[str, Callable[[int, Plan, int], Search]] = {
    "poa": pelicans,
    "pso": swarm,
    "random": at_random,
}
