// Draws a backtest. It builds on charts.js.
"use strict";

const MODEL_COLOURS = ["#8a96a3", "#c77700", "#17538f", "#0b8a6d", "#c62828", "#7b4fb3", "#0097c4", "#b5529b", "#6b7d1f", "#5b3a29"];

function plot(id, title, series, layout = {}) {
  const grid = { gridcolor: "#edf0f3", zeroline: false, automargin: true };
  document.getElementById(id).setAttribute("aria-label", title);
  Plotly.react(id, series, {
    title: { text: title, x: 0.01, y: 0.97, font: { size: 14 } },
    font: { family: "system-ui, sans-serif", color: "#26313c" },
    margin: { l: 44, r: 8, t: 34, b: 30 },
    showlegend: true,
    legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
    ...layout,
    xaxis: { ...grid, ...layout.xaxis },
    yaxis: { ...grid, ...layout.yaxis },
  }, { displayModeBar: false, responsive: true });
}

const rule = (y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line: { color: "#5d6b79", width: 1, dash: "dot" } });

function eachModel(data, rows, x, y) {
  return data.models.map((model, index) => {
    const own = rows.filter((row) => row.model === model && row[y] !== null);
    const colour = MODEL_COLOURS[index % MODEL_COLOURS.length];
    return line(asText(model), own.map(x), own.map((row) => row[y]), colour, {}, { mode: "lines+markers" });
  });
}

function drawScores(data, quantity, unit, horizon) {
  const titles = new Map(data.horizons);
  const xaxis = { type: "category", categoryarray: [...titles.values()] };
  const scores = data.scores.filter((row) => row.quantity === quantity);
  const title = (row) => titles.get(row.horizon_min);
  plot("by-horizon", "MAE over persistence's", eachModel(data, scores, title, "mae_over_persistence"),
    { xaxis, yaxis: { type: "log", tickvals: [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50] }, shapes: [rule(1)] });
  plot("coverage", "Outcomes inside the 80 % band, %", eachModel(data, scores, title, "coverage_pct"), { xaxis, shapes: [rule(80)] });

  const chosen = (rows) => rows.filter((row) => row.quantity === quantity && row.horizon_min === horizon);
  const yaxis = { rangemode: "tozero" };
  const months = [...new Set(data.byMonth.map((row) => row.month))].sort();
  plot("by-hour", `MAE by hour of the day, ${unit}`, eachModel(data, chosen(data.byHour), (row) => row.hour, "mae"), { xaxis: { dtick: 3 }, yaxis });
  plot("by-month", `MAE by month, ${unit}`, eachModel(data, chosen(data.byMonth), (row) => row.month, "mae"),
    { xaxis: { type: "category", categoryarray: months }, yaxis });

  const boxes = [["before_kalman", "before the filter", "#8a96a3"], ["after_kalman", "after the filter", COLOURS.value]].map(([filter, name, color]) => {
    const own = chosen(data.residuals).filter((row) => row.filter === filter);
    const column = (key) => own.map((row) => row[key]);
    return { type: "box", name, marker: { color }, x: column("model").map(asText), q1: column("q1"), median: column("median"), q3: column("q3") };
  });
  plot("residuals", `Measured less forecast, ${unit}`, boxes, { boxmode: "group", xaxis: { type: "category" }, shapes: [rule(0)] });
}

function drawTrace(trace, unit) {
  if (!trace) {
    const note = { text: "This model gave no such forecast.", showarrow: false, xref: "paper", yref: "paper", x: 0.5, y: 0.5 };
    for (const id of ["course", "scatter"]) plot(id, "", [], { annotations: [note], xaxis: { visible: false }, yaxis: { visible: false } });
    return;
  }
  plot("course", `Over time, ${unit}`, [
    { ...band(trace.due, trace.p10, trace.p90, COLOURS.forecast), name: "10 to 90 %" },
    line("forecast", trace.due, trace.p50, COLOURS.forecast),
    line("measured", trace.due, trace.measured, "#26313c", { width: 1 }),
  ], { xaxis: { type: "date" } });
  const ends = [Math.min(...trace.measured), Math.max(...trace.measured)];
  plot("scatter", `Each forecast, ${unit}`, [
    line("exact", ends, ends, COLOURS.measured),
    { name: "forecast", x: trace.measured, y: trace.p50, mode: "markers", marker: { color: `${COLOURS.forecast}80`, size: 5 } },
  ], { showlegend: false, xaxis: { title: { text: "measured" } }, yaxis: { title: { text: "forecast" } } });
}

function showBacktest(data) {
  const view = document.getElementById("view");
  const offer = (select, pairs) => select.append(...pairs.map(([value, text]) => new Option(text, value)));
  const themselves = (names) => [...new Set(names)].map((name) => [name, name]);
  offer(view.quantity, data.quantities.map(({ name, label }) => [name, label]));
  offer(view.horizon, data.horizons);
  offer(view.model, themselves(data.models));
  offer(view.house, themselves(data.traces.map((trace) => trace.house)));
  const last = data.traces.filter((trace) => trace.house === view.house.value && trace.quantity === view.quantity.value && trace.model === data.models.at(-1));
  if (last.length) {
    view.model.value = data.models.at(-1);
    view.horizon.value = (last.find((trace) => trace.horizon_min >= 60) ?? last.at(-1)).horizon_min;
  }

  function show() {
    const [quantity, horizon] = [view.quantity.value, Number(view.horizon.value)];
    const { unit } = data.quantities[view.quantity.selectedIndex];
    drawScores(data, quantity, unit, horizon);
    drawTrace(
      data.traces.find((trace) => trace.house === view.house.value && trace.model === view.model.value && trace.quantity === quantity && trace.horizon_min === horizon),
      unit,
    );
  }
  view.addEventListener("change", show);
  show();

  const { names, values } = data.pearson;
  const colorscale = [[0, "#17538f"], [0.5, "#ffffff"], [1, "#c62828"]];
  plot("pearson", "", [{ type: "heatmap", x: names, y: names, z: values, zmin: -1, zmax: 1, colorscale, texttemplate: "%{z:.2f}", hoverongaps: false }],
    { showlegend: false, yaxis: { autorange: "reversed" } });
}
