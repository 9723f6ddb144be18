"""Random numbers that depend only on a name and a time.

A generator's numbers would depend on how many were drawn before. These are the same however a run is cut into
calls, and whichever other farms it has.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from barncast.arrays import Floats, Ints


class Chance:
    """Independent streams of random numbers, one for each name. A topic keeps their uses apart."""

    def __init__(self, seed: int, names: Iterable[str]) -> None:
        self._keys = np.array([_digest(f"{seed} {name}") for name in names], np.uint64)

    def uniform(self, topic: str, lowest: float = 0, highest: float = 1) -> Floats:
        """One lasting number for each name."""
        return lowest + (highest - lowest) * (_scrambled(self._keys ^ _digest(topic)) / 2.0**64)

    def noise(self, topic: str, times: Ints) -> Floats:
        """Standard normal numbers, by time and name."""
        bits = _scrambled(_scrambled(times.astype(np.uint64) ^ _digest(topic))[:, None] ^ self._keys)
        radius, turn = ((bits >> 32) + 1) / 2.0**32, (bits & 0xFFFFFFFF) / 2.0**32
        return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)  # Box and Muller

    def wander(self, topic: str, times_ms: Ints, memory_ms: int) -> Floats:
        """Smooth noise by time and name, with σ near 1, that passes a new random value every `memory_ms`."""
        knot, since_ms = np.divmod(times_ms, memory_ms)
        values = self.noise(topic, np.arange(knot.min(), knot.max() + 2))
        before, after = values[knot - knot.min()], values[knot - knot.min() + 1]
        share = since_ms[:, None] / memory_ms
        return before + (after - before) * share**2 * (3 - 2 * share)


def _digest(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(blake2b(text.encode(), digest_size=8).digest()))


def _scrambled(bits: Ints) -> Ints:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)
