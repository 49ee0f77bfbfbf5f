// The Run page's Parameters tab. It is drawn only while someone is looking at it.
import { drawChart, loadPlotly, onThemeChange } from "./charts.js";
import { element, whenShown } from "./elements.js";
import { throttled } from "./pace.js";
import { drawContour, drawParallel, drawSlice, drawTimeline, viewOf } from "./parameter-charts.js";
import { fetchJson } from "./stream.js";
import { isEnsemble } from "./run-state.js";

const ALL = "All";
const MOST_SLICES = 12;
const breathe = () => new Promise((resume) => setTimeout(resume));

// Returns the function to call when trials have arrived.
export function liveParameters(root, run, select, signal) {
  const place = root.querySelector("#parameters");
  const find = (name) => place.querySelector(`#${name}`);
  const pick = Object.fromEntries(
    ["pipeline", "evaluator", "across", "up"].map((name) => [name, find(`pick-${name}`)]),
  );
  let [selected, drawnTrials, round, isDragging, drawing] = [null, -1, 0, false, null];

  const ask = (route, names) => {
    const query = new URLSearchParams(
      names.map((name) => [name, name === "pipeline" && pick[name].value === ALL ? "" : pick[name].value]),
    );
    return fetchJson(`/api/runs/${root.dataset.run}/${route}?${query}`);
  };

  // `within` says whether a trial lies in a dragged box. Thinned trials are selected too.
  function selectable(chart, view, within) {
    chart.removeAllListeners("plotly_selected");
    chart.on(
      "plotly_selected",
      (drag) =>
        drag?.range && select(view.trials.filter((trial) => within(trial, drag.range)).map((trial) => trial.number)),
    );
  }

  const show = () => (drawing = drawAll());

  async function drawAll() {
    if (!run.trials.length || !place.parentElement.checkVisibility() || isDragging) return;
    const [mine, count] = [++round, run.trials.length];
    place.hidden = false;
    place.previousElementSibling.hidden = true;
    drawnTrials = count;
    const { trials, specs } = chosen(run, pick);
    const pair = [pick.across, pick.up].map(({ value }) => specs.find((spec) => spec.name === value));
    const hasPair = pair.every(Boolean) && pair[0] !== pair[1];
    const [importance, contour] = [
      ask("importance", ["pipeline", "evaluator"]),
      hasPair && ask("contour", ["pipeline", "across", "up"]),
    ];
    await loadPlotly();
    const view = viewOf(run, trials, selected, root.dataset);
    const slices = panels(find("slices"), Math.min(MOST_SLICES, specs.length));
    const steps = [
      ...slices.map((chart, n) => () => selectable(chart, view, drawSlice(chart, view, specs[n]))),
      async () => showImportance(find, await importance, select),
      async () => drawContour(find("contour-chart"), find("contour-note"), view, pair, await contour),
      () =>
        selectable(
          find("parallel-chart"),
          view,
          drawParallel(find("parallel-chart"), view, specs.slice(0, MOST_SLICES)),
        ),
      () => selectable(find("timeline-chart"), view, drawTimeline(find("timeline-chart"), view)),
    ];
    // One chart at a time, so that arriving trials and clicks need not wait for them all.
    for (const step of steps) {
      if (mine !== round || signal.aborted) return;
      await step();
      await breathe();
    }
    place.dataset.drawn = count;
  }

  // New trials wait for the round that is being drawn, or a slow one would never reach its last charts.
  const catchUp = () => drawnTrials === run.trials.length || show();
  const showSoon = throttled(() => Promise.allSettled([drawing]).then(catchUp), 3000, signal);
  place.addEventListener("change", show);
  place.addEventListener("pointerdown", ({ target }) => (isDragging = Boolean(target.closest(".chart"))));
  addEventListener("pointerup", () => isDragging && [isDragging = false, showSoon()], { signal, capture: true });
  root.addEventListener("selection", ({ detail }) => [selected = detail, show()]);
  onThemeChange(show, signal);
  whenShown(place.parentElement, show, signal);
  return showSoon;
}

// Fills in the pickers, and returns the trials and the parameters that they stand for.
function chosen(run, pick) {
  const points = run.trials.filter((trial) => !isEnsemble(trial));
  pick.pipeline.parentElement.hidden = !run.hasPipelines;
  offer(
    pick.pipeline,
    [ALL, ...(run.hasPipelines ? new Set(points.map((trial) => trial.params.pipeline)) : [])],
    0,
  );
  const isAll = pick.pipeline.value === ALL;
  const trials = isAll ? points : points.filter((trial) => trial.params.pipeline === pick.pipeline.value);
  // Of all pipelines' parameters, only those of the best are shown.
  const pipeline = isAll ? (run.bestSingle ?? points[0]).params.pipeline : pick.pipeline.value;
  const belongs = ({ name, when }) =>
    !run.hasPipelines || (name === "pipeline" ? isAll : when.pipeline?.includes(pipeline));
  const varies = ({ kind, choices, low, high }) => (kind === "categorical" ? choices.length > 1 : low < high);
  const specs = run.space.filter((spec) =>
    belongs(spec) && varies(spec) && trials.some((trial) => spec.name in trial.params)
  );
  const names = specs.toSorted((one, other) => (one.kind === "categorical") - (other.kind === "categorical")).map((
    spec,
  ) => spec.name);
  [pick.across, pick.up].forEach((picker, n) => offer(picker, names, n));
  return { trials, specs };
}

function offer(picker, names, usual) {
  if (String(names) === String([...picker.options].map((option) => option.value))) return;
  const earlier = picker.value;
  picker.replaceChildren(...names.map((name) => new Option(name, name)));
  picker.value = names.includes(earlier) ? earlier : names[usual];
}

function panels(place, count) {
  while (place.children.length > count) [Plotly.purge(place.lastChild.lastChild), place.lastChild.remove()];
  while (place.children.length < count) {
    place.append(
      element("div", {}, element("div", { className: "legend" }), element("div", { className: "chart small" })),
    );
  }
  return [...place.querySelectorAll(".chart")];
}

function showImportance(find, answer, select) {
  if (!answer) return;
  find("importance-note").textContent = answer.chart.note;
  find("importance-chart").hidden = !answer.chart.traces.length;
  if (answer.chart.traces.length) {
    drawChart(find("importance-chart"), {
      ...answer.chart,
      axes: { ...answer.chart.axes, height: Math.max(280, answer.chart.axes.height) },
    });
  }
  find("findings").replaceChildren(...answer.findings.map(({ text, trials, is_failure: isFailure }) => {
    const button = element("button", { className: "link-button small", onclick: () => select(trials) }, "Select");
    return element(
      "li",
      { className: `notice with-button${isFailure ? " error" : ""}` },
      element("span", {}, text),
      button,
    );
  }));
}
