// Draws the panels that panels.py makes. Times are already in the farm's zone.
"use strict";

const COLOURS = { value: "#17538f", measured: "#a9b4bf", forecast: "#0b8a6d", limit: "#c77700", emergency: "#c62828" };

// Plotly reads a few HTML tags in its labels, and names that users chose must stay text.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

function line(name, x, y, colour, style = {}, extra = {}) {
  return { name, x, y, mode: "lines", line: { color: colour, width: 1.5, ...style }, ...extra };
}

// One closed shape for each unbroken stretch, because Plotly would fill across the gaps.
function band(x, lower, upper, colour) {
  const shape = { x: [], y: [] };
  let stretch = [];
  for (let index = 0; index <= x.length; index++) {
    if (index < x.length && lower[index] !== null) {
      stretch.push(index);
    } else if (stretch.length) {
      const back = stretch.toReversed();
      shape.x.push(...stretch.map((at) => x[at]), ...back.map((at) => x[at]), null);
      shape.y.push(...stretch.map((at) => lower[at]), ...back.map((at) => upper[at]), null);
      stretch = [];
    }
  }
  return { ...shape, mode: "lines", fill: "toself", fillcolor: `${colour}40`, line: { color: `${colour}90`, width: 0.7 }, hoverinfo: "skip" };
}

function traces(panel) {
  const { time, forecast } = panel;
  const all = [band(time, panel.lowest, panel.highest, COLOURS.measured)];
  for (const limit of ["low", "high", "emergency_low", "emergency_high"]) {
    if (panel[limit].some((value) => value !== null)) {
      const colour = limit.startsWith("emergency") ? COLOURS.emergency : COLOURS.limit;
      all.push(line(`${limit.replace("_", " ")} limit`, time, panel[limit], colour, { width: 1, dash: "dot", shape: "hv" }));
    }
  }
  if (forecast) {
    all.push(band(forecast.time, forecast.p10, forecast.p90, COLOURS.forecast));
    all.push(line("forecast", forecast.time, forecast.p50, COLOURS.forecast));
  }
  all.push(line("filtered", time, panel.value, COLOURS.value, {}, time.length < 3 ? { mode: "lines+markers" } : {}));
  all.push({
    name: "alarm", x: panel.alarms.time, y: panel.alarms.time.map(() => 0.96), yaxis: "y2", mode: "markers",
    marker: { color: COLOURS.emergency, symbol: "triangle-down", size: 10 },
    text: panel.alarms.message.map(asText), hovertemplate: "%{text}<extra></extra>",
  });
  return all;
}

// The part of a panel that lies within `hours` of its last point.
function lastHours(panel, hours) {
  const parse = (time) => Date.parse(`${time.replace(" ", "T")}Z`);
  const start = parse(panel.time.at(-1)) - hours * 3600e3;
  const from = (columns) => {
    const skipped = columns.time.filter((time) => parse(time) < start).length;
    return Object.fromEntries(Object.entries(columns).map(([key, column]) => [key, Array.isArray(column) ? column.slice(skipped) : column]));
  };
  return { ...from(panel), alarms: from(panel.alarms) };
}

function drawPanel(element, panel) {
  const title = capitalised(panel.label) + (panel.unit ? `, ${panel.unit}` : "");
  element.setAttribute("aria-label", title);
  return Plotly.react(element, traces(panel), {
    title: { text: title, x: 0.01, y: 0.97, font: { size: 14 } },
    font: { family: "system-ui, sans-serif", color: "#26313c" },
    margin: { l: 44, r: 8, t: 30, b: 40 },
    xaxis: { type: "date", gridcolor: "#edf0f3" },
    yaxis: { gridcolor: "#edf0f3", zeroline: false },
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    hovermode: "x unified",
    showlegend: false,
    uirevision: element.dataset.view ?? "", // keeps the reader's zoom through a refresh
  }, { displayModeBar: false, responsive: true });
}

function drawPanels(container, panels, view) {
  while (container.children.length > panels.length) {
    Plotly.purge(container.lastElementChild);
    container.lastElementChild.remove();
  }
  while (container.children.length < panels.length) {
    container.append(Object.assign(document.createElement("div"), { className: "panel" }));
  }
  panels.forEach((panel, index) => {
    container.children[index].dataset.view = view;
    drawPanel(container.children[index], panel);
  });
}
