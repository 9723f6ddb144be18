// Keeps the live page up to date. Names and messages are only ever set as text.
"use strict";

const REFRESH_MS = 1500;
const SEVERITIES = ["critical", "major", "warning"];
const HEADLINE = ["temperature_c", "apparent_temperature_c", "humidity_pct", "co2_ppm", "nh3_ppm", "nh3_estimate_ppm", "nh3_estimate_withheld"];

const byId = (id) => document.getElementById(id);
const keyOf = ({ farm, house }) => JSON.stringify([farm, house]);
const cards = new Map();
const visible = new Set();
const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) visible[isIntersecting ? "add" : "delete"](target);
});
let selected = null;

async function get(path, query = {}) {
  const response = await fetch(`v1/${path}?${new URLSearchParams(query)}`, { signal: AbortSignal.timeout(10e3) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Leaves unchanged content alone, so that a screen reader does not announce it again.
function fill(container, children) {
  if (container.textContent !== children.map((child) => child.textContent).join("")) container.replaceChildren(...children);
}

function showAlarms(open, cleared) {
  fill(byId("open-alarms"), open.map((alarm) => element("div", `alarm ${alarm.severity}`, element("b", "", alarm.kind), alarm.message)));
  fill(byId("cleared-alarms"), cleared.map((alarm) => element("tr", "",
    element("td", "", alarm.raised_local), element("td", "", alarm.cleared_local),
    element("td", alarm.severity, alarm.severity), element("td", "", alarm.message))));
  byId("history").hidden = !cleared.length;
  document.title = open.length ? `(${open.length}) barncast` : "barncast";
}

function cardOf(house) {
  if (!cards.has(keyOf(house))) {
    const card = byId("house").content.firstElementChild.cloneNode(true);
    card.querySelector("h2 span").textContent = house.farm === house.house ? house.house : `${house.house} (${house.farm})`;
    card.querySelector("button").addEventListener("click", () => select(house));
    byId("houses").append(card);
    watcher.observe(card);
    cards.set(keyOf(house), card);
  }
  return cards.get(keyOf(house));
}

function describe(house) {
  if (!house.time) return `${house.species} · no window yet`;
  const stock = { stocked: `${house.age_days} days old`, empty: "empty", unknown: "age unknown" }[house.mode];
  const animals = house.species === "unknown" ? "species unknown" : `${house.species}, ${stock}`;
  return `${animals} · ${house.stale ? `STALE since ${house.local_time}` : house.local_time.slice(11)}`;
}

function showHouse(house, open) {
  const card = cardOf(house);
  const isFarmWide = (alarm) => !alarm.house && !alarm.sensor;
  const worst = open.find((alarm) => alarm.farm === house.farm && (alarm.house === house.house || isFarmWide(alarm)));
  card.className = `card house ${worst?.severity ?? (house.stale ? "stale" : "")}`;
  card.querySelector(".faint").textContent = describe(house);
  card.querySelector("button").setAttribute("aria-pressed", keyOf(house) === selected);
  fill(card.querySelector("dl"), HEADLINE.filter((name) => name in house.values).map((name) => {
    const { label, unit, value, quality } = house.values[name];
    const note = quality === "ok" ? "" : ` (${quality.replaceAll("_", " ").replaceAll("+", ", ")})`;
    const amount = name === "nh3_estimate_withheld" ? "–" : `${value.toFixed(unit && value < 100 ? 1 : 0)} ${unit}`;
    return element("div", "", element("dt", "", label + note), element("dd", "", amount));
  }));
}

// Charts are fetched again only when the house has a new window, or its alarms have changed.
async function showCharts(container, house, alarmCount, quantity) {
  const version = `${keyOf(house)} ${house.time} ${alarmCount}`;
  if (!house.time || container.dataset.version === version) return;
  const panels = await get("charts", { farm: house.farm, house: house.house, ...(quantity && { quantity }) });
  drawPanels(container, quantity ? panels.map((panel) => lastHours(panel, 24)) : panels, keyOf(house));
  container.dataset.version = version;
}

async function select(house) {
  selected = selected === keyOf(house) ? null : keyOf(house);
  byId("detail").hidden = !selected;
  byId("detail-title").textContent = cardOf(house).querySelector("h2 span").textContent;
  await refresh();
  if (selected) byId("detail").scrollIntoView({ behavior: "smooth" });
}

async function refresh() {
  const [{ now, houses }, alarms] = await Promise.all([get("houses"), get("alarms")]);
  const open = alarms.filter((alarm) => !alarm.cleared);
  open.sort((one, other) => SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity));
  showAlarms(open, alarms.filter((alarm) => alarm.cleared));
  byId("now").textContent = `${now.slice(0, 16).replace("T", " ")} UTC. Houses are shown in their farm's time.`;
  byId("no-houses").hidden = houses.length > 0;
  houses.forEach((house) => showHouse(house, open));
  await new Promise((resolve) => setTimeout(resolve, 50)); // lets the watcher see new cards
  for (const house of houses) {
    if (visible.has(cardOf(house))) await showCharts(cardOf(house).querySelector(".chart"), house, alarms.length, "temperature_c");
    if (keyOf(house) === selected) await showCharts(byId("detail-panels"), house, alarms.length);
  }
}

async function keepRefreshing() {
  try {
    await refresh();
    byId("offline").hidden = true;
  } catch (error) {
    console.warn(error);
    byId("offline").hidden = false;
  }
  setTimeout(keepRefreshing, REFRESH_MS);
}

keepRefreshing();
