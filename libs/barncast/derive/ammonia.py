"""Ammonia where no probe measures it, air flow where no meter does, and the emission."""

from collections.abc import Iterator

import numpy as np

from barncast.ammonia import balance
from barncast.ammonia.calibrations import Calibrations
from barncast.ammonia.cues import OBSERVATION, TRAIL, follow
from barncast.arrays import Bools, Floats, Ints, Records, kernel
from barncast.derive.part import Derived, Part
from barncast.farms.config import FarmChange
from barncast.farms.herds import Herds
from barncast.farms.physiology import OUTDOOR_CO2_PPM
from barncast.farms.species import Mode
from barncast.quantities import CODE, TEMPERATURE
from barncast.stream.block import VALUE, Block, Quality
from barncast.stream.names import Names
from barncast.stream.state import Table, blank_row
from barncast.times import HOUR_MS, NEVER

_CO2, _NH3, _VENTILATION = (CODE[name] for name in ("co2_ppm", "nh3_ppm", "ventilation_m3h"))
_OUTDOOR_GASES = (CODE["outdoor_co2_ppm"], CODE["outdoor_nh3_ppm"])
_BACKGROUND = blank_row(time_ms=np.full(2, NEVER), ppm=np.zeros(2))
_BACKGROUND_HOLDS_MS = 2 * HOUR_MS
_DETECTABLE_PPM = 1
"""Even a coarse probe shows this much."""
_ESTIMATE, _UNRELIABLE, _BRIDGED = int(Quality.ESTIMATE), int(Quality.UNRELIABLE), int(Quality.BRIDGED)


class Ammonia(Part):
    sees_faulty = True

    def __init__(self, names: Names) -> None:
        super().__init__(names)
        self._herds = self.state["herds"] = Herds(names)
        self._backgrounds = self.state["backgrounds"] = Table(names, _BACKGROUND)
        self._trails = self.state["trails"] = Table(names, TRAIL)
        self._calibrations = self.state["calibrations"] = Calibrations(names)

    def change(self, change: FarmChange) -> None:
        self._herds.apply(change)
        self._calibrations.apply(change)

    def observe(self, block: Block) -> Records:
        """The `OBSERVATION` of each frame, for those who want to run the estimator themselves."""
        values = self.house_values(block, _CO2, _NH3, _VENTILATION, TEMPERATURE)
        return self._observed(block, values, self._herds.of(block.frames), self._background_ppm(block)[0])

    def derive(self, block: Block) -> Iterator[Derived]:
        values = co2, nh3, ventilation, temperature = self.house_values(
            block, _CO2, _NH3, _VENTILATION, TEMPERATURE
        )
        herds, (outdoor_co2_ppm, outdoor_nh3_ppm) = self._herds.of(block.frames), self._background_ppm(block)
        seen = self._observed(block, values, herds, outdoor_co2_ppm)
        estimates = self._calibrations.estimate(seen)

        def added(quantity: str, rows: Records) -> Derived:
            return self.for_houses(block, CODE[quantity], rows)

        # The filter may take days to be sure that a 0 is false. A calibration knows at once.
        is_false_zero = seen["probe_is_at_zero"] & (estimates["low_ppm"] >= _DETECTABLE_PPM)
        no_probe, no_meter = np.isnan(nh3["value"]) | is_false_zero, np.isnan(ventilation["value"])
        from_co2 = (
            _ESTIMATE | co2["quality"] | _UNRELIABLE * (seen["excess_co2_ppm"] < balance.RELIABLE_EXCESS_PPM)
        )
        estimate = _rows(estimates["ppm"], from_co2, no_probe)
        yield added("nh3_estimate_ppm", estimate)
        yield added("nh3_estimate_low_ppm", _rows(estimates["low_ppm"], from_co2, no_probe))
        yield added("nh3_estimate_high_ppm", _rows(estimates["high_ppm"], from_co2, no_probe))
        yield added("nh3_calibration_age_days", _rows(estimates["age_days"], 0, no_probe))
        withheld = no_probe & ~self.names.nodes["outdoors"][seen["house"]] & (estimates["reason"] != 0)
        yield added("nh3_estimate_withheld", _rows(np.ones(len(seen)), estimates["reason"], withheld))

        heat = herds["heat_kw"], herds["heat_fall_per_k"], temperature["value"]
        flow = _rows(balance.ventilation_m3h(*heat, seen["excess_co2_ppm"]), from_co2, no_meter)
        yield added("ventilation_estimate_m3h", flow)

        flow, nh3 = np.where(no_meter, flow, ventilation), np.where(no_probe, estimate, nh3)
        emission_gh = balance.emission_gh(_newest(flow), _newest(nh3) - outdoor_nh3_ppm)
        quality = flow["quality"] | nh3["quality"] | _UNRELIABLE * (seen["probe_is_at_zero"] & ~no_probe)
        yield added("nh3_emission_gh", _rows(emission_gh, quality))
        per_place = balance.emission_kg_place_year(emission_gh, herds["places"])
        yield added("nh3_emission_kg_place_year", _rows(per_place, quality))

    def _observed(self, block: Block, values: list[Records], herds: Records, outdoor_ppm: Floats) -> Records:
        (co2, nh3, ventilation, temperature), frames = values, block.frames
        seen = np.zeros(len(frames), OBSERVATION)
        for field in ("house", "time_ms", "species"):
            seen[field] = frames[field]
        seen["is_empty"], seen["is_fresh"] = frames["mode"] == Mode.EMPTY, ~np.isnan(co2["measured"])
        seen["excess_co2_ppm"], seen["ventilation_m3h"] = _newest(co2) - outdoor_ppm, _newest(ventilation)
        seen["temperature_c"], seen["weight_kg"] = temperature["value"], herds["weight_kg"]
        seen["nh3_ppm"] = nh3["measured"]

        # The filter leaves a faulty probe out of the house's value, but takes a while to be sure of one.
        probes = np.flatnonzero(self.names.nodes["quantity"][block.rows["series"]] == _NH3)
        rows, frame = block.rows.take(probes), block.frame_of_row[probes]
        reads_zero = (rows["measured"] <= 0) & (rows["quality"] == 0)
        seen["probe_is_dead"][frame[reads_zero | np.isnan(nh3["value"][frame])]] = True

        follow(seen, self._trails.rows)
        self._trails.touch(
            seen["house"][seen["probe_is_dead"] | ~np.isnan(np.fmax(co2["value"], nh3["value"]))]
        )
        return seen

    def _background_ppm(self, block: Block) -> Floats:
        """The CO2 and the NH3 outdoors for each frame: the farm's station's, else those of clean air."""
        nodes, rows = self.names.nodes, block.rows
        codes, farms = nodes["quantity"][rows["series"]], nodes["farm"][block.frames["house"]]
        sound = (rows["quality"] == 0) & nodes["outdoors"][rows["series"]]
        ppm = np.full((len(_OUTDOOR_GASES), len(farms)), np.nan)
        for gas, code in enumerate(_OUTDOOR_GASES):
            theirs = np.flatnonzero(sound & (codes == code))
            # Of several stations, the cleanest is the one upwind.
            np.fmin.at(ppm[gas], block.frame_of_row[theirs], rows["value"][theirs])
            self._backgrounds.touch(farms[block.frame_of_row[theirs]])
        _carry_forward(ppm, farms, block.frames["time_ms"].copy(), self._backgrounds.rows)
        return np.where(np.isnan(ppm), [[OUTDOOR_CO2_PPM], [0.0]], ppm)


@kernel
def _carry_forward(ppm: Floats, farms: Ints, times_ms: Ints, backgrounds: Records) -> None:
    for frame in range(len(farms)):
        latest = backgrounds[farms[frame]]
        for gas in range(len(ppm)):
            if not np.isnan(ppm[gas, frame]):
                latest.time_ms[gas], latest.ppm[gas] = times_ms[frame], ppm[gas, frame]
            elif abs(times_ms[frame] - latest.time_ms[gas]) <= _BACKGROUND_HOLDS_MS:
                ppm[gas, frame] = latest.ppm[gas]


def _newest(rows: Records) -> Floats:
    """Not the filtered value where there is a measurement: two filters lag by different times."""
    return np.where(np.isnan(rows["measured"]), rows["value"], rows["measured"])


def _rows(values: Floats, quality: Ints | int, wanted: Bools | bool = True) -> Records:
    rows = np.empty(len(values), VALUE)
    rows["value"], rows["quality"] = np.where(wanted, values, np.nan), quality
    rows["measured"] = rows["last"] = np.where(rows["quality"] & _BRIDGED, np.nan, rows["value"])
    return rows
