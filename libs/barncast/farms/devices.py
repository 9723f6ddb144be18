"""The sensor registry: where each device hangs, and what its fields mean."""

from pydantic import AwareDatetime, Field

from barncast.farms.settings import Name, Settings


class DeviceField(Settings):
    name: Name
    """As on the wire."""
    quantity: str | None = None
    """Without one, it follows from the name."""
    unit: str | None = None
    offset: float = 0
    """Added after conversion to barncast's unit."""
    ignore: bool = False


class Device(Settings):
    """One stay of a device at one site. A device that moves has several, and so has a site."""

    id: Name
    house: Name | None = None
    """None for the farm's weather station."""
    site: Name | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    interval_s: int | None = Field(default=None, ge=1, le=24 * 3600)
    height_m: float | None = None
    x_m: float | None = None
    y_m: float | None = None
    field: tuple[DeviceField, ...] = ()

    @property
    def sensor(self) -> str:
        """The name of its series, which a replacement at the same site carries on."""
        return self.site or self.id
