"""A transfer's files: three tables, and a page that opens without a network."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import plotly.graph_objects as go

from barncast.ammonia.transfer import LABEL, Study
from barncast_services.charts.panels import PLOTLY_JS
from barncast_services.pages import write_page

REPORT = "report.html"
FILES = ("scores.csv", "shap.csv", "predictions.csv", REPORT)
_TITLES = {"r2": ("R²", 2), "rmse": ("RMSE, ppm", 2), "mape_pct": ("MAPE, %", 1)}
_GREY, _ORANGE, _BLUE = "#8a96a3", "#c77700", "#17538f"
_CHARTED_ROWS = 3000


def overview(study: Study) -> pd.DataFrame:
    """Each score with its 95 % interval, as text."""
    scores = study.scores.rename(columns={"step_min": "step, min"}).set_index(["step, min", "model"])
    columns = {
        title: [
            "-" if pd.isna(value) else f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
            for value, low, high in scores[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        ]
        for name, (title, digits) in _TITLES.items()
    }
    return scores[["rows"]].assign(**columns)


def write_report(study: Study, source: str, target: str, notes: Sequence[str], folder: Path) -> None:
    for name, table in zip(FILES, (study.scores, study.shap, study.predictions), strict=False):
        table.to_csv(folder / name, index=False, float_format="%.4f", date_format="%Y-%m-%dT%H:%M:%SZ")
    step_min = study.scores["step_min"].min()
    shap, course = (table[table["step_min"] == step_min] for table in (study.shap, study.predictions))
    write_page(
        folder / REPORT,
        "ammonia/report.html",
        [PLOTLY_JS],
        source=source,
        target=target,
        notes=notes,
        period=[time.strftime("%Y-%m-%d %H:%M") for time in course["time"].iloc[[0, -1]]],
        step_min=step_min,
        scores=overview(study).reset_index(),
        shap=_chart(
            _shap_bars(shap), "shap", 120 + 44 * len(shap), xaxis_title="mean absolute SHAP value, ppm"
        ),
        course=_chart(_course_lines(course), "course", 380, yaxis_title="ppm"),
    )


def _shap_bars(shap: pd.DataFrame) -> list[go.Bar]:
    shap = shap.sort_values("after")
    return [
        go.Bar(
            name=f"{when} the transfer", x=shap[when], y=shap["input"], orientation="h", marker_color=colour
        )
        for when, colour in (("after", _BLUE), ("before", _GREY))
    ]


def _course_lines(course: pd.DataFrame) -> list[go.Scatter]:
    course = course.iloc[:: -(-len(course) // _CHARTED_ROWS)].rename(columns={LABEL: "measured"})
    # A blank point in each outage, so that no line is drawn across it.
    gaps = course["time"].diff()
    blanks = course.loc[gaps > 6 * gaps.median(), ["time"]] - pd.Timedelta(seconds=1)
    course = pd.concat([course, blanks]).sort_values("time")
    colours = {"source as it is": _GREY, "target alone": _ORANGE, "transfer": _BLUE, "measured": "#111"}
    return [
        go.Scatter(
            name=name, x=course["time"], y=course[name], mode="lines", line={"color": colour, "width": 1}
        )
        for name, colour in colours.items()
    ]


def _chart(traces: Sequence[go.Bar | go.Scatter], id: str, height: int, **titles: str) -> str:
    figure = go.Figure(traces).update_layout(
        template="plotly_white",
        height=height,
        margin={"l": 8, "r": 8, "t": 30, "b": 8},
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        **titles,
    )
    return figure.to_html({"displayModeBar": False}, include_plotlyjs=False, full_html=False, div_id=id)
