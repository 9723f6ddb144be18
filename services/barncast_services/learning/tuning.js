// Draws a search. It builds on charts.js and report.js.
"use strict";

const SEARCH_COLOURS = { poa: "#17538f", pso: "#c77700", random: "#8a96a3" };

function drawConvergence({ trials, untuned }) {
  const searches = Map.groupBy(trials, (trial) => `${trial.method} ${trial.seed}`);
  const curves = [...searches.values()].map((own) => {
    const { method, seed } = own[0];
    return line(method, own.map((one) => one.trial), own.map((one) => one.best_so_far), SEARCH_COLOURS[method],
      { shape: "hv", width: 2 }, { legendgroup: method, showlegend: seed === trials[0].seed });
  });
  plot("convergence", "Best loss so far", curves, { xaxis: { title: { text: "trials" } }, shapes: [rule(untuned)] });
}

function drawMap({ trials, axes, map }) {
  const done = trials.filter((trial) => trial.loss !== null);
  const column = (name) => done.map((trial) => trial[name]);
  const axis = ({ name, log }) => ({ title: { text: name }, type: log ? "log" : "linear", minorloglabels: "complete" });
  const [across, up = { name: "loss" }] = axes;
  const marker = { color: column("loss"), coloraxis: "coloraxis", size: 9, line: { color: "white", width: 1 } };
  const series = [{ x: column(across.name), y: column(up.name), mode: "markers", marker, hovertemplate: "%{x}, %{y}: %{marker.color:.3f}<extra></extra>" }];
  if (map) series.unshift({ type: "heatmap", ...map, coloraxis: "coloraxis", hoverinfo: "skip" });

  // One trial that diverged must not leave all others in one colour.
  const losses = column("loss").sort((one, other) => one - other);
  const coloraxis = { colorscale: "Viridis", cmin: losses[0], cmax: losses[Math.floor(losses.length * 0.9)], colorbar: { thickness: 12 } };
  plot("map", `Loss by ${axes.map((one) => one.name).join(" and ")}`, series, { xaxis: axis(across), yaxis: axis(up), coloraxis, showlegend: false });
}

function showTuning(data) {
  drawConvergence(data);
  drawMap(data);
}
