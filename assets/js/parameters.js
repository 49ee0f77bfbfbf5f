// The Run page's Parameters tab. It is drawn only while someone is looking at it.
import { drawChart, loadPlotly, onThemeChange } from "./charts.js";
import { element, whenShown } from "./elements.js";
import { pipelineLabel, shortName } from "./labels.js";
import { breathe, throttled } from "./pace.js";
import { drawContour, drawParallel, drawSlice, drawTimeline, viewOf } from "./parameter-charts.js";
import { fetchJson } from "./stream.js";
import { isEnsemble } from "./run-state.js";

const ALL = "All";
const MOST_SLICES = 12;
const PATIENCE_MILLISECONDS = 1000;

// Returns the function to call when trials have arrived.
export function liveParameters(root, run, select, signal) {
  const place = root.querySelector("#parameters");
  const find = (name) => place.querySelector(`#${name}`);
  const pick = Object.fromEntries(
    ["pipeline", "evaluator", "across", "up", "slice"].map((name) => [name, find(`pick-${name}`)]),
  );
  let [selected, drawnTrials, round, isDragging, drawing] = [null, -1, 0, false, null];

  let asking = new AbortController();
  const ask = (route, names) => {
    const query = new URLSearchParams(
      names.map((name) => [name, name === "pipeline" && pick[name].value === ALL ? "" : pick[name].value]),
    );
    return fetchJson(`/api/runs/${root.dataset.run}/${route}?${query}`, AbortSignal.any([signal, asking.signal]));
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
    asking.abort();
    asking = new AbortController();
    place.hidden = false;
    place.previousElementSibling.hidden = true;
    drawnTrials = count;
    const { trials, specs, pipeline } = chosen(run, pick);
    find("pipeline-note").textContent = run.hasPipelines && pick.pipeline.value === ALL
      ? `The parameters shown are those of ${pipelineLabel(pipeline)}, the best.`
      : "";
    root.dispatchEvent(new Event("parameters-offered"));
    const pair = [pick.across, pick.up].map(({ value }) => specs.find((spec) => spec.name === value));
    const hasPair = pair.every(Boolean) && pair[0] !== pair[1];
    const [importance, contour] = [
      ask("importance", ["pipeline", "evaluator"]),
      hasPair && ask("contour", ["pipeline", "across", "up"]),
    ];
    for (const [name, asked] of Object.entries({ importance, contour })) {
      if (asked) find(`${name}-note`).textContent = "Working it out…";
    }
    await loadPlotly();
    const view = viewOf(run, trials, selected, root.dataset);
    const slices = panels(find("slices"), Math.min(MOST_SLICES, specs.length));
    const steps = [
      ...slices.map((chart, n) => () => selectable(chart, view, drawSlice(chart, view, specs[n]))),
      () =>
        selectable(
          find("parallel-chart"),
          view,
          drawParallel(find("parallel-chart"), view, specs.slice(0, MOST_SLICES)),
        ),
      () => selectable(find("timeline-chart"), view, drawTimeline(find("timeline-chart"), view)),
    ];
    const whenAnswered = async (asked, name, show) => {
      const answer = (await asked) ?? { problem: "The server did not answer." };
      if (mine !== round || signal.aborted) return;
      if (!answer.problem) return show(answer);
      [find(`${name}-chart`).hidden, find(`${name}-note`).textContent] = [true, answer.problem];
    };
    const answers = [
      whenAnswered(importance, "importance", (answer) => showImportance(find, answer, select)),
      whenAnswered(
        contour,
        "contour",
        (grid) => drawContour(find("contour-chart"), find("contour-note"), view, pair, grid),
      ),
    ];
    // Those two are at the top, so the others wait for them a little.
    await Promise.race([Promise.all(answers), new Promise((resume) => setTimeout(resume, PATIENCE_MILLISECONDS))]);
    for (const step of steps) {
      await breathe();
      if (mine !== round || signal.aborted || !place.checkVisibility()) return;
      step();
    }
    await Promise.all(answers);
    place.dataset.drawn = count;
  }

  // New trials wait for the round that is being drawn, or a slow one would never reach its last charts.
  const catchUp = () => drawnTrials === run.trials.length || show();
  const showSoon = throttled(() => Promise.allSettled([drawing]).then(catchUp), 3000, signal);
  place.addEventListener("change", ({ target }) => target === pick.slice || show());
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
  const tried = run.hasPipelines ? [...new Set(points.map((trial) => trial.params.pipeline))] : [];
  offer(pick.pipeline, [ALL, ...tried], 0, pipelineLabel);
  const isAll = pick.pipeline.value === ALL;
  const trials = isAll ? points : points.filter((trial) => trial.params.pipeline === pick.pipeline.value);
  // Of all pipelines' parameters, only those of the best are shown.
  const pipeline = isAll ? (run.bestSingle ?? points[0]).params.pipeline : pick.pipeline.value;
  const isPipeline = ({ name }) => run.hasPipelines && name === "pipeline";
  const belongs = (spec) => !run.hasPipelines || (isPipeline(spec) ? isAll : spec.when.pipeline?.includes(pipeline));
  const varies = ({ kind, choices, low, high }) => (kind === "categorical" ? choices.length > 1 : low < high);
  const specs = run.space.filter((spec) => belongs(spec) && trials.some((trial) => spec.name in trial.params))
    .map((spec) => ({ ...spec, title: shortName(spec.name, run), ...(isPipeline(spec) && { choices: tried }) }))
    .filter(varies);
  const names = specs.filter((spec) => !isPipeline(spec))
    .toSorted((one, other) => (one.kind === "categorical") - (other.kind === "categorical")).map((spec) => spec.name);
  for (const [picker, usual] of [[pick.across, 0], [pick.up, 1], [pick.slice, 0]]) {
    if (picker) offer(picker, names, usual, (name) => shortName(name, run));
  }
  return { trials, specs, pipeline };
}

function offer(picker, names, usual, labelOf) {
  if (String(names) === String([...picker.options].map((option) => option.value))) return;
  const earlier = picker.value;
  picker.replaceChildren(...names.map((name) => new Option(labelOf(name), name)));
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
