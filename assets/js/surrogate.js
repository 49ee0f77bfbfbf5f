// The Run page's Surrogate tab. It is fitted on the server, and only while someone is looking at it.
import { asText, draw, loadPlotly, onThemeChange, scoreRange, themeColour } from "./charts.js";
import { whenShown } from "./elements.js";
import { pulseOf } from "./pace.js";

// Returns the function to call when trials have arrived.
export function liveSurrogate(root, run, signal) {
  const [chart, below] = [root.querySelector("#slice-chart"), root.querySelector("#acquisition-chart")];
  if (!chart) return () => {};
  let slice = null;
  let fittedTrials = -1;

  const redraw = () => slice && loadPlotly().then(() => drawSlice(chart, below, slice, run.sign, root.dataset));
  const pulse = pulseOf("slice-pulse", "slice-text", 3000, signal);
  const refit = () => {
    if (!chart.checkVisibility() || fittedTrials === run.trials.length) return;
    fittedTrials = run.trials.length;
    pulse();
  };

  addEventListener("slice", ({ detail }) => [slice = detail, redraw()], { signal });
  onThemeChange(redraw, signal);
  whenShown(chart, refit, signal);
  return refit;
}

function drawSlice(chart, below, slice, sign, { colour, axis }) {
  const isChoice = slice.scale === "category";
  const place = (values) => (isChoice ? values.map(asText) : values);
  const x = place(slice.x);
  const dots = (name, points, marker) => ({
    name,
    x: place(points.x),
    y: points.y,
    mode: "markers",
    marker,
    hoverinfo: "x+y",
  });
  const edge = (y, extra) => ({ x, y, mode: "lines", line: { width: 0 }, hoverinfo: "skip", ...extra });
  const whiskers = {
    array: slice.high.map((high, n) => high - slice.mean[n]),
    arrayminus: slice.low.map((low, n) => slice.mean[n] - low),
  };
  const belief = isChoice
    ? [{
      ...dots("Predicted mean", { x: slice.x, y: slice.mean }, { color: colour, size: 11 }),
      error_y: { ...whiskers, color: colour },
    }]
    : [
      edge(slice.low),
      edge(slice.high, { fill: "tonexty", fillcolor: `${colour}30` }),
      { name: "Predicted mean", x, y: slice.mean, mode: "lines", line: { color: colour }, hoverinfo: "x+y" },
    ];
  const traces = [
    ...belief,
    dots("Trials", slice.trials, { color: themeColour("dim"), size: 6 }),
    dots("Best", slice.through, { color: themeColour("text"), symbol: "star", size: 12 }),
  ];
  const y = scoreRange(slice.trials.y, sign, [sign > 0 ? Math.max(...slice.high) : Math.min(...slice.low)]);
  const xAxis = () => ({
    type: slice.scale,
    exponentformat: "power",
    dtick: slice.scale === "log" && x.at(-1) > 300 * x[0] ? 1 : undefined,
  });
  draw(chart, traces, { xTitle: slice.name, yTitle: axis, x: xAxis(), y });
  const worth = isChoice
    ? { type: "bar", marker: { color: colour } }
    : { mode: "lines", line: { color: colour }, fill: "tozeroy" };
  const range = isChoice ? {} : { range: [...chart.layout.xaxis.range] };
  draw(below, [{ x, y: slice.acquisition, hoverinfo: "x+y", ...worth }], {
    xTitle: slice.name,
    yTitle: "Acquisition",
    x: { ...xAxis(), ...range },
  });
}
