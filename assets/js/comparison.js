// The live parts of the Comparison page. The server works out the curves; each new trial has it asked again.
import { liveAttention } from "./attention.js";
import { draw, loadPlotly, onThemeChange, scoreRange } from "./charts.js";
import { pulseOf, throttled } from "./pace.js";
import { fetchJson, listen } from "./stream.js";

export function mountComparison(root, signal) {
  const runs = new Set(root.dataset.runs.split(" "));
  const [chart, ...panels] = root.querySelectorAll(".chart");
  let race = null;
  let byTime = false;
  let asking = Promise.resolve();
  const tell = liveAttention(root);

  const drawCurves = () => race && drawRace(chart, race, byTime, root.dataset.axis);
  const drawPanelsLater = throttled(() => race && drawPanels(panels, race, root.dataset.axis), 1500, signal);
  const drawAll = () => [drawCurves(), drawPanelsLater()];
  const pulse = pulseOf("comparison-pulse", "comparison-state", 1500, signal);

  async function ask() {
    const [answer] = await Promise.all([fetchJson(`/api/comparisons/${root.dataset.comparison}/curves`), loadPlotly()]);
    if (!answer?.contestants || signal.aborted) return;
    race = answer;
    root.querySelector(".progress-row progress").value = race.done;
    root.querySelector(".progress-row span").textContent = race.progress;
    tell(race.state, race.done);
    drawAll();
    pulse();
  }

  // One question at a time, and at most one waiting behind it.
  let isWaiting = false;
  const refresh = throttled(
    () => {
      if (isWaiting) return;
      isWaiting = true;
      asking = asking.then(() => {
        isWaiting = false;
        return ask();
      });
    },
    250,
    signal,
  );

  const matters = (event) => runs.has(event.run) || (race?.state === "queued" && event.kind === "state");
  listen({ onEvents: (events) => events.some(matters) && refresh(), onConnect: refresh }, signal);
  refresh();
  onThemeChange(drawAll, signal);
  root.querySelector("#axis-switch").addEventListener("change", ({ target }) => {
    byTime = target.value !== "By trial";
    drawCurves();
  });
}

function drawRace(chart, { contestants, sign }, byTime, yTitle) {
  const bands = contestants.map((contestant) => contestant[byTime ? "time" : "trial"]);
  const edge = (x, y, extra) => ({ x, y, mode: "lines", line: { width: 0, shape: "hv" }, hoverinfo: "skip", ...extra });
  const shading = bands.flatMap(({ x, low, high }, n) => [
    edge(x, low),
    edge(x, high, { fill: "tonexty", fillcolor: `${contestants[n].colour}22` }),
  ]);
  const lines = bands.map(({ x, median }, n) => ({
    name: contestants[n].label,
    x,
    y: median,
    mode: x.length > 1 ? "lines" : "markers",
    line: { color: contestants[n].colour, shape: "hv" },
    hoverinfo: "y+name",
  }));
  const last = bands.flatMap(({ low, high }) => [...low.slice(-1), ...high.slice(-1)]);
  const y = scoreRange(bands.flatMap((band) => band.median), sign, last);
  draw(chart, [...shading, ...lines], { xTitle: byTime ? "Compute time (s)" : "Trial", yTitle, y });
}

function drawPanels(panels, { contestants, sign }, yTitle) {
  const y = scoreRange(contestants.flatMap(({ scores }) => scores.y), sign);
  contestants.forEach(({ scores, colour }, n) => {
    const [low, high] = y.range ?? [];
    const shown = scores.y.map((score) => Math.min(high, Math.max(low, score)));
    const symbol = shown.map((
      score,
      at,
    ) => (score === scores.y[at] ? "circle" : sign > 0 ? "triangle-down" : "triangle-up"));
    const text = scores.y.map(dashAgGridFunctions.formatNumber);
    const trace = {
      x: scores.x,
      y: shown,
      text,
      mode: "markers",
      marker: { color: colour, size: 5, opacity: 0.6, symbol },
    };
    draw(panels[n], [{ ...trace, hoverinfo: "text", cliponaxis: false }], {
      xTitle: "Trial",
      yTitle,
      y: structuredClone(y),
    });
  });
}
