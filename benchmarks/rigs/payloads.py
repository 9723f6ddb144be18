"""The same readings in each live format, as their senders write them."""

import json
import random
import uuid
from datetime import UTC, datetime
from typing import Any, NamedTuple

from barncast.farms.config import Farm

DEVICES_PER_HOUSE = 8
_UNITS = {"temperature": "Cel", "humidity": "%RH", "co2": "ppm"}


class Sample(NamedTuple):
    device: int
    time_ms: int
    values: dict[str, float]

    @property
    def eui(self) -> str:
        return eui(self.device)

    @property
    def tags(self) -> dict[str, str]:
        return {"device": self.eui, "host": "edge", "house": f"h{self.device // DEVICES_PER_HOUSE}"}

    @property
    def time(self) -> str:
        return datetime.fromtimestamp(self.time_ms / 1000, UTC).isoformat(timespec="milliseconds")


def eui(device: int) -> str:
    return f"{0xA840410000000000 + device:016x}"


def registered_farm(devices: int) -> Farm:
    houses = [f"h{number // DEVICES_PER_HOUSE}" for number in range(devices)]
    return Farm.model_validate(
        {
            "id": "north",
            "timezone": "Europe/Copenhagen",
            "house": [{"id": house, "species": "broiler"} for house in dict.fromkeys(houses)],
            "device": [
                {"id": eui(at), "house": house, "since": "2020-01-01"} for at, house in enumerate(houses)
            ],
        }
    )


def samples(count: int, devices: int, end_ms: int, seed: int = 1) -> list[Sample]:
    """The devices report in turn, each once a minute and at its own moment."""
    chance = random.Random(seed)
    return [
        Sample(
            at % devices,
            end_ms - (count - at) * 60_000 // devices,
            {
                "temperature": round(chance.gauss(24, 2), 2),
                "humidity": round(chance.gauss(60, 5), 1),
                "co2": chance.randint(600, 3000),
            },
        )
        for at in range(count)
    ]


def body(format_name: str, sent: list[Sample]) -> bytes:
    if format_name == "influx":
        return "".join(map(_line, sent)).encode()
    items = [item for sample in sent for item in _items(format_name, sample)]
    whole: Any = items[0] if len(items) == 1 and format_name in ("chirpstack", "tts") else items
    if format_name == "telegraf":
        whole = {"metrics": items}
    elif format_name == "thingsboard-gateway":
        whole = {}
        for sample, item in zip(sent, items, strict=True):
            whole.setdefault(sample.eui, []).append(item)
    return json.dumps(whole, separators=(",", ":")).encode()


def _line(sample: Sample) -> str:
    tags = ",".join(f"{key}={text}" for key, text in sample.tags.items())
    fields = ",".join(
        f"{name}={value}{'i' * isinstance(value, int)}" for name, value in sample.values.items()
    )
    return f"climate,{tags} {fields} {sample.time_ms * 10**6}\n"


def _items(format_name: str, sample: Sample) -> list[Any]:
    device, time_ms, values = sample.eui, sample.time_ms, sample.values
    counter = time_ms // 60_000 % 65536
    radio = {"rssi": -90, "snr": 7.5, "channel": 3}
    match format_name:
        case "readings":
            common = {"time": sample.time, "house": sample.tags["house"], "sensor": device}
            return [{**common, "quantity": name, "value": value} for name, value in values.items()]
        case "senml":
            first, *rest = [{"n": name, "u": _UNITS[name], "v": value} for name, value in values.items()]
            return [{"bn": f"{device}:", "bt": time_ms / 1000, **first}, *rest]
        case "telegraf":
            return [{"fields": values, "name": "climate", "tags": sample.tags, "timestamp": time_ms // 1000}]
        case "chirpstack":
            ids = {
                f"{owner}Id": str(uuid.UUID(int=7)) for owner in ("tenant", "application", "deviceProfile")
            }
            return [
                {
                    "deduplicationId": str(uuid.UUID(int=time_ms)),
                    "time": sample.time,
                    "deviceInfo": {
                        **ids,
                        "deviceName": f"probe {sample.device}",
                        "devEui": device,
                        "tags": {},
                    },
                    "devAddr": device[-8:],
                    "fCnt": counter,
                    "fPort": 2,
                    "data": "AAECAwQF",
                    "object": {**values, "battery": 3.05},
                    "rxInfo": [{"gatewayId": eui(0), "nsTime": sample.time, **radio}],
                    "txInfo": {"frequency": 868100000, "modulation": {"lora": {"spreadingFactor": 7}}},
                }
            ]
        case "tts":
            uplink = {
                "f_port": 2,
                "f_cnt": counter,
                "frm_payload": "AAECAwQF",
                "decoded_payload": {**values, "battery": 3.05},
                "rx_metadata": [{"gateway_ids": {"gateway_id": "mast"}, **radio}],
                "settings": {"data_rate": {"lora": {"spreading_factor": 7}}, "frequency": "868100000"},
                "received_at": sample.time,
            }
            ids = {"device_id": f"probe-{sample.device}", "dev_eui": device.upper(), "dev_addr": device[-8:]}
            return [{"end_device_ids": ids, "received_at": sample.time, "uplink_message": uplink}]
    return [{"ts": time_ms, "values": values}]
