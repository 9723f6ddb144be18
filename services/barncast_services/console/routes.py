"""The console's page, its scripts and its API."""

from importlib.resources import files

import sqlalchemy as sql
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from barncast.times import iso
from barncast_services.charts.panels import CHARTS_JS, PLOTLY_JS, STYLE_CSS
from barncast_services.console import queries
from barncast_services.ingest.service import Ingest
from barncast_services.pages import TEMPLATES

_ASSETS = {
    asset.name: asset for asset in (PLOTLY_JS, CHARTS_JS, STYLE_CSS, files(__package__) / "console.js")
}


def console_routes(engine: sql.Engine, ingest: Ingest) -> APIRouter:
    router = APIRouter()

    @router.get("/", include_in_schema=False)
    def page() -> Response:
        return HTMLResponse(TEMPLATES.get_template("console/console.html").render())

    @router.get("/assets/{name}", include_in_schema=False)
    def asset(name: str) -> Response:
        if name not in _ASSETS:
            raise HTTPException(404)
        return FileResponse(str(_ASSETS[name]))

    @router.get("/v1/houses")
    def houses() -> Response:
        """Each house, with the values of its latest window."""
        now_ms = ingest.clock()
        with engine.connect() as connection:
            return JSONResponse(
                {"now": iso(now_ms), "houses": queries.houses(connection, ingest.directory, now_ms)}
            )

    @router.get("/v1/alarms")
    def alarms() -> Response:
        """Every open alarm, then the latest cleared ones."""
        with engine.connect() as connection:
            return JSONResponse(queries.alarms(connection, ingest.directory))

    @router.get("/v1/charts")
    def charts(farm: str, house: str, quantity: str | None = None) -> Response:
        """A house's last two days, its limits and its forecasts, in the farm's time zone."""
        with engine.connect() as connection:
            return JSONResponse(queries.charts(connection, ingest.directory, farm, house, quantity))

    return router
