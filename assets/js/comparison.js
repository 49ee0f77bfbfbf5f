// The live parts of the Comparison page. The server works out the curves; each new trial has it asked again.
import { liveAttention } from "./attention.js";
import { draw, loadPlotly, onThemeChange, scoreRange } from "./charts.js";
import { liveDownloads } from "./downloads.js";
import { pulseOf, throttled } from "./pace.js";
import { fetchJson, listen } from "./stream.js";

// The browser may share its cores with the searches.
const DRAWING_SHARE = 0.1;

export function mountComparison(root, signal) {
  const runs = new Set(root.dataset.runs.split(" "));
  const [chart, ...panels] = root.querySelectorAll(".chart");
  let race = null;
  let byTime = false;
  let asking = Promise.resolve();
  const tell = liveAttention(root);
  liveDownloads(root, signal);

  const drawCurves = () => race && drawRace(chart, race, byTime, root.dataset.axis);
  const drawCurvesSoon = throttled(drawCurves, 250, signal, DRAWING_SHARE);
  const drawPanelsLater = throttled(
    () => race && drawPanels(panels, race, root.dataset.axis),
    1500,
    signal,
    DRAWING_SHARE,
  );
  const drawAll = () => [drawCurvesSoon(), drawPanelsLater()];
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

// Overlapping bands would hide each other, so each is in its own panel.
function drawRace(chart, { contestants, sign }, byTime, yTitle) {
  // Random search is the reference, so it is dashed and lies under the others.
  const lines = contestants.toSorted((one, other) => other.isRandom - one.isRandom).map((contestant) => {
    const { x, median } = contestant[byTime ? "time" : "trial"];
    const line = { color: contestant.colour, shape: "hv", ...(contestant.isRandom && { dash: "dash", width: 1.5 }) };
    return {
      name: contestant.label,
      x,
      y: median,
      mode: x.length > 1 ? "lines" : "markers",
      line,
      hoverinfo: "y+name",
    };
  });
  const y = scoreRange(lines.flatMap((line) => line.y), sign, lines.flatMap((line) => line.y.slice(-1)));
  draw(chart, lines, { xTitle: byTime ? "Compute time (s)" : "Trial", yTitle, y });
}

function drawPanels(panels, { contestants, sign }, yTitle) {
  const y = scoreRange(contestants.flatMap(({ scores }) => scores.y), sign);
  contestants.forEach(({ scores, colour, trial: band }, n) => {
    const [low, high] = y.range ?? [];
    const shown = scores.y.map((score) => Math.min(high, Math.max(low, score)));
    const edge = `triangle-${sign > 0 ? "down" : "up"}`;
    const symbol = shown.map((score, at) => (score === scores.y[at] ? "circle" : edge));
    const step = (y, width, extra) => (
      { x: band.x, y, mode: "lines", line: { color: colour, width, shape: "hv" }, hoverinfo: "skip", ...extra }
    );
    const dots = {
      x: scores.x,
      y: shown,
      text: scores.y.map(dashAgGridFunctions.formatNumber),
      mode: "markers",
      marker: { color: colour, size: 5, opacity: 0.6, symbol },
      hoverinfo: "text",
      cliponaxis: false,
    };
    const traces = [
      step(band.low, 0),
      step(band.high, 0, { fill: "tonexty", fillcolor: `${colour}30` }),
      step(band.median, 1.5),
      dots,
    ];
    draw(panels[n], traces, { xTitle: "Trial", yTitle, y: structuredClone(y) });
  });
}
