// The surrogate, on the Parameters tab. It is fitted on the server, and only while someone is looking at it.
import { axisOf, placeOf } from "./axes.js";
import { draw, loadPlotly, onThemeChange, scoreRange, themeColour, thinned } from "./charts.js";
import { whenInView } from "./elements.js";
import { shortName } from "./labels.js";
import { pulseOf } from "./pace.js";

// Returns the function to call when trials have arrived.
export function liveSurrogate(root, run, signal) {
  const [chart, beside, picker] = ["slice-chart", "acquisition-chart", "pick-slice"].map((id) =>
    root.querySelector(`#${id}`)
  );
  if (!chart) return () => {};
  let [slice, fittedTrials, fittedName] = [null, -1, ""];

  const redraw = () =>
    slice && loadPlotly().then(() => chart.checkVisibility() && drawSlice(chart, beside, slice, run, root.dataset));
  const [pulseNow, pulseSoon] = [100, 3000].map((milliseconds) =>
    pulseOf("slice-pulse", "slice-text", milliseconds, signal)
  );
  function refit() {
    const isNewName = fittedName !== picker.value;
    if (!isInView() || !picker.value || (!isNewName && fittedTrials === run.trials.length)) return;
    [fittedTrials, fittedName] = [run.trials.length, picker.value];
    dash_clientside.set_props("slice-parameter", { data: fittedName });
    (isNewName ? pulseNow : pulseSoon)();
  }

  const isInView = whenInView(chart, () => [redraw(), refit()], signal);
  addEventListener("slice", ({ detail }) => [slice = detail, redraw()], { signal });
  picker.addEventListener("change", refit);
  root.addEventListener("parameters-offered", refit);
  onThemeChange(redraw, signal);
  return refit;
}

function drawSlice(chart, beside, slice, run, { colour, axis }) {
  const spec = run.space.find(({ name }) => name === slice.name);
  const isChoice = spec.kind === "categorical";
  const x = slice.x.map((value) => placeOf(spec, value));
  const trials = thinned(run.trials.filter((trial) => trial.score !== null && spec.name in trial.params), true);
  // The best trial that has this parameter. The page may not have heard of it yet.
  const best = run.trials[slice.through];
  const dots = (name, some, marker) => ({
    name,
    x: some.map((trial) => placeOf(spec, trial.params[spec.name])),
    y: some.map((
      { state, score },
    ) => (state === "pruned" && run.sign * (score - best?.score) > 0 ? best.score : score)),
    mode: "markers",
    marker,
    hoverinfo: "x+y",
  });
  const edge = (y, extra) => ({ x, y, mode: "lines", line: { width: 0 }, hoverinfo: "skip", ...extra });
  const mean = { name: "Predicted mean", x, y: slice.mean, hoverinfo: "x+y" };
  const whiskers = {
    array: slice.high.map((high, n) => high - slice.mean[n]),
    arrayminus: slice.low.map((low, n) => slice.mean[n] - low),
    color: colour,
  };
  const belief = isChoice ? [{ ...mean, mode: "markers", marker: { color: colour, size: 11 }, error_y: whiskers }] : [
    edge(slice.low),
    edge(slice.high, { fill: "tonexty", fillcolor: `${colour}30` }),
    { ...mean, mode: "lines", line: { color: colour } },
  ];
  const traces = [
    ...belief,
    dots("Trials", trials.filter(({ state }) => state === "complete"), { color: themeColour("dim"), size: 6 }),
    dots("Pruned, estimated", trials.filter(({ state }) => state === "pruned"), {
      color: themeColour("dim"),
      size: 6,
      symbol: "circle-open",
    }),
    dots("Best", best ? [best] : [], {
      color: themeColour("text"),
      symbol: "star",
      size: 12,
    }),
  ];
  const hope = run.sign > 0 ? Math.max(...slice.high) : Math.min(...slice.low);
  const y = scoreRange(trials.map((trial) => trial.score), run.sign, [...slice.mean, hope]);
  const xTitle = shortName(spec.name, run);
  draw(chart, traces.filter((trace) => trace.x.length), { xTitle, yTitle: axis, x: axisOf(spec), y });
  const worth = isChoice
    ? { type: "bar", marker: { color: colour } }
    : { mode: "lines", line: { color: colour }, fill: "tozeroy" };
  draw(beside, [{ x, y: slice.acquisition, hoverinfo: "x+y", ...worth }], {
    xTitle,
    yTitle: "Acquisition",
    x: axisOf(spec),
  });
}
