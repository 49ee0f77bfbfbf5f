// The charts of the Parameters tab. Each that can be dragged over returns the test of whether a trial lies in the box.
import { axisOf, labelOf, placeOf, toUnit } from "./axes.js";
import { asText, draw, scoreRange, themeColour } from "./charts.js";
import { pipelineLabel } from "./labels.js";

const MOST_MARKERS = 150;
const FEWEST_FOR_A_CONTOUR = 5;
const BANDS = 4;
// Where a parallel axis has the trials in which its parameter is inactive.
const INACTIVE = -0.12;
const DRAGGING = { dragmode: "select", selections: [], uirevision: undefined };

const figure = (value) => dashAgGridFunctions.formatNumber(value);
const inside = (value, ends) => value >= Math.min(...ends) && value <= Math.max(...ends);
const short = (text, most) =>
  asText(text.length > most ? `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}` : text);
const choiceText = (spec, choice) => (spec.name === "pipeline" ? pipelineLabel(labelOf(choice)) : labelOf(choice));

// What the charts share. `some` thins a list of trials evenly, but keeps the best and a small selection.
export function viewOf(run, trials, selected, { colour, axis }) {
  const isKept = (trial) => trial === run.best || (selected?.size < MOST_MARKERS && selected.has(trial.number));
  const some = (list) => list.filter((trial, n) => n % Math.ceil(list.length / MOST_MARKERS) === 0 || isKept(trial));
  const scored = trials.filter((trial) => trial.score !== null);
  const [low, high] = scoreRange(scored.map((trial) => trial.score), run.sign).range ?? [0, 1];
  const shown = ({ score }) => Math.min(high, Math.max(low, score));
  const merit = (trial) => (run.sign > 0 ? shown(trial) - low : high - shown(trial)) / (high - low);
  const isPicked = (trial) => !selected || selected.has(trial.number);
  return { run, trials, scored, some, colour, axis, low, high, shown, merit, isPicked };
}

function dots(view, trials, x, y, colour = view.colour) {
  const symbol = (
    trial,
  ) => (trial === view.run.best ? "star" : { complete: "circle", pruned: "circle-open", failed: "x" }[trial.state]);
  const color = trials.map((
    trial,
  ) => (trial === view.run.best ? themeColour("text") : trial.state === "failed" ? themeColour("bad") : colour));
  const marker = {
    color,
    symbol: trials.map(symbol),
    size: trials.map((trial) => (trial === view.run.best ? 12 : 6)),
    opacity: trials.map((trial) => (view.isPicked(trial) ? 0.85 : 0.12)),
    line: { width: 0 },
  };
  const text = trials.map((trial) =>
    `Trial ${trial.number}: ${figure(trial.score ?? "failed")}${
      view.run.hasPipelines ? `<br>${asText(pipelineLabel(trial.params.pipeline))}` : ""
    }`
  );
  return { x: trials.map(x), y: trials.map(y), text, mode: "markers", marker, hoverinfo: "text", cliponaxis: false };
}

function shortAxis(spec) {
  const axis = axisOf(spec);
  return axis.ticktext
    ? { ...axis, ticktext: spec.choices.map((choice) => short(choiceText(spec, choice), 26)) }
    : axis;
}

export function drawSlice(chart, view, spec) {
  const has = (trial) => trial.score !== null && spec.name in trial.params;
  const x = (trial) => placeOf(spec, trial.params[spec.name]);
  const trials = view.some(view.scored.filter(has));
  const trace = dots(view, trials, x, view.shown);
  trials.forEach((trial, n) =>
    view.shown(trial) === trial.score || (trace.marker.symbol[n] = view.run.sign > 0 ? "triangle-down" : "triangle-up")
  );
  chart.parentElement.className = spec.choices.length > 6 ? "wide" : "";
  draw(chart, [trace], {
    xTitle: spec.title,
    yTitle: view.axis,
    x: shortAxis(spec),
    y: { range: [view.low, view.high] },
    ...DRAGGING,
  });
  return (trial, box) => has(trial) && inside(x(trial), box.x) && inside(view.shown(trial), box.y);
}

export function drawContour(chart, note, view, [across, up], grid) {
  const trials = grid ? view.scored.filter((trial) => across.name in trial.params && up.name in trial.params) : [];
  chart.hidden = trials.length < FEWEST_FOR_A_CONTOUR;
  note.textContent = !chart.hidden
    ? "The mean score of the trials nearby, whatever their other parameters. Where there is none, it is blank."
    : `It takes two different parameters, and ${FEWEST_FOR_A_CONTOUR} trials that have both.`;
  if (chart.hidden) return;
  const colorbar = { thickness: 10, outlinewidth: 0, tickformat: ".4~g" };
  const look = {
    ...grid,
    colorscale: "Viridis",
    reversescale: view.run.sign < 0,
    colorbar,
    hoverinfo: "z",
    zhoverformat: ".4g",
  };
  const kind = [across, up].some((spec) => spec.kind === "categorical")
    ? { type: "heatmap" }
    : { type: "contour", line: { width: 0 }, connectgaps: false };
  const marks = dots(
    view,
    view.some(trials),
    ...[across, up].map((spec) => (trial) => placeOf(spec, trial.params[spec.name])),
    "#fff",
  );
  marks.marker.line = { width: 1, color: "#333" };
  draw(chart, [{ ...look, ...kind }, marks], {
    xTitle: across.title,
    yTitle: up.title,
    x: shortAxis(across),
    y: { tickformat: "", ...shortAxis(up), showgrid: false },
    uirevision: `${across.name} ${up.name}`,
  });
}

// Plain lines, since Plotly's own parallel coordinates need WebGL, and know neither log scales nor gaps.
export function drawParallel(chart, view, specs) {
  const heightOn = (spec, trial) => {
    if (!(spec.name in trial.params)) return INACTIVE;
    const place = placeOf(spec, trial.params[spec.name]);
    return spec.kind === "categorical" ? place / (spec.choices.length - 1) : toUnit(spec, place);
  };
  const heights = (
    trial,
  ) => [...specs.map((spec) => heightOn(spec, trial)), (view.shown(trial) - view.low) / (view.high - view.low)];
  const lines = (trials, line, opacity) => ({
    x: trials.flatMap(() => [...specs.keys(), specs.length, null]),
    y: trials.flatMap((trial) => [...heights(trial), null]),
    mode: "lines",
    line,
    opacity,
    hoverinfo: "skip",
  });
  const trials = view.some(view.scored.filter(view.isPicked)).sort((one, other) => view.merit(one) - view.merit(other));
  const bands = Array.from(
    { length: BANDS },
    (_, band) => trials.slice((band * trials.length) / BANDS, ((band + 1) * trials.length) / BANDS),
  );
  const traces = bands.map((band, n) =>
    lines(
      band,
      { color: n < BANDS - 1 ? themeColour("dim") : view.colour, width: 1 },
      0.1 + (0.6 * n ** 2) / BANDS ** 2,
    )
  );
  traces.push(lines(trials.filter((trial) => trial === view.run.best), { color: themeColour("text"), width: 2 }, 1));
  const labels = [...specs.map(marksOf), scoreMarks(view, trials)].flatMap((marks, x) =>
    marks.map(([y, text]) => ({ x, y, text }))
  );
  const column = (field) => labels.map((label) => label[field]);
  // Markers are what makes a chart selectable.
  traces.push({
    x: column("x"),
    y: column("y"),
    text: column("text"),
    mode: "markers+text",
    textposition: "top right",
    textfont: { size: 10, color: themeColour("text") },
    marker: { size: 4, color: themeColour("text") },
    hoverinfo: "skip",
    cliponaxis: false,
  });
  const ticktext = [...specs.map((spec) => short(spec.title, 18)), "score"];
  const hasGaps = trials.some((trial) => specs.some((spec) => !(spec.name in trial.params)));
  draw(chart, traces, {
    xTitle: "",
    yTitle: "",
    ...DRAGGING,
    x: {
      tickvals: [...ticktext.keys()],
      ticktext,
      range: [-0.1, specs.length + 0.6],
      showgrid: true,
      automargin: true,
    },
    y: {
      range: [hasGaps ? INACTIVE - 0.04 : -0.04, 1.08],
      tickvals: hasGaps ? [INACTIVE] : [],
      ticktext: ["inactive"],
      showgrid: false,
    },
    margin: { l: hasGaps ? 56 : 8, r: 8, t: 8, b: 30 },
  });
  return (trial, box) =>
    trial.score !== null && heights(trial).some((height, x) => inside(x, box.x) && inside(height, box.y));
}

function scoreMarks({ shown, low, high }, trials) {
  return [trials[0], trials.at(-1)].filter(Boolean).map((
    trial,
  ) => [(shown(trial) - low) / (high - low), figure(shown(trial))]);
}

function marksOf(spec) {
  if (spec.kind !== "categorical") {
    return [spec.low, spec.high].map((end) => [toUnit(spec, end), `${Number(end.toPrecision(4))}`]);
  }
  return spec.choices.length > 8
    ? []
    : spec.choices.map((choice, place) => [place / (spec.choices.length - 1), short(choiceText(spec, choice), 12)]);
}

export function drawTimeline(chart, view) {
  const span = (trial) => trial.span ?? [trial.elapsed, trial.elapsed];
  const trials = view.some(view.trials);
  const line = { color: view.colour, width: trials.length > 80 ? 1 : 3 };
  const bars = {
    x: trials.flatMap((trial) => [...span(trial), null]),
    y: trials.flatMap(({ number }) => [number, number, null]),
    mode: "lines",
    line,
    opacity: 0.45,
    hoverinfo: "skip",
  };
  const y = { tickformat: "d", dtick: view.run.trials.length < 8 ? 1 : undefined };
  draw(chart, [bars, dots(view, trials, (trial) => span(trial)[1], (trial) => trial.number)], {
    xTitle: "Seconds",
    yTitle: "Trial",
    y,
    ...DRAGGING,
  });
  return (trial, box) =>
    inside(trial.number, box.y) && span(trial)[1] >= Math.min(...box.x) && span(trial)[0] <= Math.max(...box.x);
}
