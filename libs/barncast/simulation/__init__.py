"""Simulated farms: houses, animals, weather, controllers and sensors. `docs/simulator.md` is the manual."""

from barncast.simulation.settings import Failure, FailureKind, SettingError, Settings
from barncast.simulation.simulation import Simulation

__all__ = ["Failure", "FailureKind", "SettingError", "Settings", "Simulation"]
