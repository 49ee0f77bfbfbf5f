// The learning curves of a function's trials, and the buttons that stop a running one.
import { draw, loadPlotly, onThemeChange, scoreRange, themeColour } from "./charts.js";
import { element, whenShown } from "./elements.js";
import { eachFrame } from "./pace.js";

const [MOST_ENDED, MOST_MARKED] = [60, 100];

// Returns the function to call when points or trials have arrived.
export function liveCurves(root, run, signal) {
  const [card, chart] = [root.querySelector("#curves"), root.querySelector("#curves-chart")];
  if (!card) return () => {};
  const show = eachFrame(() => {
    const ended = run.trials.filter((trial) => trial.curve?.length);
    card.hidden = !ended.length && !run.curves.size;
    if (!card.checkVisibility() || !window.Plotly) return;
    drawCurves(chart, run, ended.slice(-MOST_ENDED), root.dataset.colour);
    showButtons(root.querySelector("#running-trials"), run);
    // What is on screen is kept on the chart, where it can be watched from outside.
    chart.dataset.steps = JSON.stringify([...run.curves].map(([number, points]) => [number, points.at(-1)[0]]));
  }, signal);
  loadPlotly().then(show);
  onThemeChange(show, signal);
  whenShown(card, show, signal);
  return show;
}

function drawCurves(chart, run, ended, colour) {
  const curvesIn = (state) =>
    ended.filter((trial) => trial.state === state).map(({ number, curve }) => [number, curve]);
  const best = run.best?.curve?.length ? [[run.best.number, run.best.curve]] : [];
  const traces = [
    trace("Pruned", curvesIn("pruned"), { color: themeColour("dim"), width: 1 }, 0.5),
    trace("Complete", curvesIn("complete"), { color: colour, width: 1 }, 0.5),
    trace("Best", best, { color: themeColour("text"), width: 2 }, 1),
    trace("Running", [...run.curves], { color: themeColour("prior"), width: 2.5 }, 1),
  ].filter(({ x }) => x.length);
  const values = traces.flatMap(({ y }) => y).filter((value) => value !== null);
  const latest = [...run.curves.values()].map((points) => points.at(-1)[1]);
  draw(chart, traces, { xTitle: "Step", yTitle: "Reported value", y: scoreRange(values, run.sign, latest) });
}

// One trace draws many curves far sooner than a trace for each. A null lifts the pen between them.
function trace(name, curves, line, opacity) {
  const points = curves.flatMap(([number, curve]) => [
    ...curve.map((point) => [...point, `Trial ${number}`]),
    [null, null, ""],
  ]);
  // Markers are slow to draw, but a curve of one point has no line.
  const mode = curves.some(([, curve]) => curve.length === 1) && points.length < MOST_MARKED
    ? "lines+markers"
    : "lines";
  const [x, y, text] = [0, 1, 2].map((place) => points.map((point) => point[place]));
  return { name, x, y, text, line, opacity, mode, marker: { size: 4 }, hoverinfo: "text+x+y" };
}

function showButtons(place, run) {
  const numbers = [...run.curves.keys()].filter((number) => !run.stopped.has(number));
  // A button that was replaced under the pointer would lose its click.
  if (place.dataset.shown === String(numbers)) return;
  place.dataset.shown = numbers;
  place.replaceChildren(...numbers.map((number) => {
    const onclick = ({ target }) => {
      target.disabled = true;
      dash_clientside.set_props("trial-to-stop", { data: { number } });
    };
    return element("button", { className: "link-button small", onclick }, `Stop trial ${number}`);
  }));
}
