// The live parts of the Run page.
import { liveAttention } from "./attention.js";
import { loadPlotly, onThemeChange } from "./charts.js";
import { liveCurves } from "./curves.js";
import { liveDownloads } from "./downloads.js";
import { whenShown } from "./elements.js";
import { liveFront } from "./front.js";
import { liveModel } from "./model.js";
import { eachFrame, pulseOf, throttled } from "./pace.js";
import { liveParameters } from "./parameters.js";
import { BY_TIME, BY_TRIAL, drawBest, drawScores } from "./run-charts.js";
import { RunState } from "./run-state.js";
import { liveSteering } from "./steer.js";
import { followRun, listen } from "./stream.js";
import { liveSurrogate } from "./surrogate.js";
import { followTabs, openTab } from "./tabs.js";
import { liveTable } from "./trial-table.js";

export function mountRun(root, signal) {
  const run = new RunState(root.dataset);
  const redraw = liveCharts(root, run, signal);
  const { addRows, select } = liveTable(root, run, signal);
  const showParameters = liveParameters(root, run, select, signal);
  const showModel = liveModel(root, run, signal);
  const [showCurves, showFront] = [liveCurves(root, run, signal), liveFront(root, run, signal)];
  followTabs(root);
  liveDownloads(root, signal);
  root.addEventListener("dropped", () => openTab(root, "model"));
  const refit = liveSurrogate(root, run, signal);
  const showSteering = liveSteering(root, run, signal);
  // The server words the tiles and notices; this tells it when they have changed.
  const pulse = pulseOf("run-pulse", "run-state", 700, signal);
  const pulsePipelines = pulseOf("pipelines-pulse", "run-pipelines", 2500, signal);
  const showPipelines = () =>
    run.hasPipelines && root.querySelector("#trial-table").checkVisibility() && pulsePipelines();
  whenShown(root.querySelector("#trial-table"), showPipelines, signal);
  const tell = liveAttention(root);
  // Its place in the queue changes with the others' states.
  const onEvents = (events) => run.state === "queued" && events.some((event) => event.kind === "state") && pulse();
  listen({ onEvents, onConnect: pulse }, signal);

  followRun(root.dataset.run, (events) => {
    const best = run.best;
    events.forEach((event) => run.apply(event));
    tell(run.state, showProgress(root, run));
    showCurves();
    const news = events.filter((event) => !["progress", "curve", "asked"].includes(event.kind));
    if (events.length && !news.length) return;
    redraw();
    showFront();
    addRows();
    refit();
    showParameters();
    showModel(events);
    showSteering(events);
    showPipelines();
    if (run.best !== best || news.some((event) => event.kind !== "trial")) pulse();
  }, signal);
}

// New trials are sketched in the frame that they arrive in. Plotly, which is slower, follows within seconds.
function liveCharts(root, run, signal) {
  const [scores, best] = [root.querySelector("#score-chart"), root.querySelector("#best-chart")];
  let by = BY_TRIAL;
  let sketchTrials = null;
  let [drawnBest, drawnWidth, isOutdated] = [null, 0, true];
  // The count of trials on screen is kept on the chart, where it can be watched from outside.
  const unseenTrials = () => run.trials.slice(Number(scores.dataset.trials));

  const drawAll = eachFrame(() => {
    if (!window.Plotly || !run.plan) return;
    isOutdated = !scores.checkVisibility();
    if (isOutdated) return;
    drawnWidth = scores.clientWidth;
    const isFirst = !sketchTrials;
    sketchTrials = drawScores(scores, run, by, root.dataset);
    scores.dataset.trials = run.trials.length;
    if (isFirst) scores.on("plotly_relayout", drawAll);
    drawnBest = run.best;
    setTimeout(() => signal.aborted || drawBest(best, run, by, root.dataset));
  }, signal);
  const [drawAllSoon, drawAllLater] = [1000, 3000].map((milliseconds) => throttled(drawAll, milliseconds, signal));
  const sketchNew = eachFrame(() => {
    if (!scores.checkVisibility()) return drawAll();
    if (sketchTrials(unseenTrials())) scores.dataset.trials = run.trials.length;
    else drawAll();
    (run.best === drawnBest ? drawAllLater : drawAllSoon)();
  }, signal);

  loadPlotly().then(drawAll);
  onThemeChange(drawAll, signal);
  whenShown(scores, () => (isOutdated || drawnWidth !== scores.clientWidth) && drawAll(), signal);
  root.querySelector("#axis-switch").addEventListener("change", ({ target }) => {
    by = target.value === "By time" ? BY_TIME : BY_TRIAL;
    drawAll();
  });
  return () => (drawnBest && !run.hasEnded ? sketchNew : drawAll)();
}

// Returns the share that is done.
function showProgress(root, run) {
  const { n_trials: planned, time_budget: budget } = run.budget;
  const [count, elapsed] = [run.trials.length, run.elapsed];
  const done = run.state === "complete"
    ? 1
    : Math.min(1, Math.max(planned ? count / planned : 0, budget ? elapsed / budget : 0));
  const parts = [
    `${count.toLocaleString()}${planned ? ` of ${planned.toLocaleString()}` : ""} ${
      (planned ?? count) === 1 ? "trial" : "trials"
    }`,
  ];
  if (run.hasEnded) parts.push(`took ${duration(elapsed)}`);
  else if (run.state !== "paused") {
    const share = run.fit?.share ? ` (${Math.round(100 * run.fit.share)}%)` : "";
    if (run.outerFold) parts.push(`searching in outer fold ${run.outerFold.number + 1}`);
    else if (run.state === "finishing") parts.push(`fitting the best model${share}`);
    else if (run.fit) parts.push(`fitting trial ${run.fit.trial}${share}`);
    if (done > 0 && done < 1 && !run.plan.config.nested_cv) {
      parts.push(`about ${duration((elapsed * (1 - done)) / done)} left`);
    }
  }
  if (run.waiting) parts.push(`${run.waiting.toLocaleString()} out`);
  root.querySelector(".progress-row progress").value = done;
  root.querySelector("#run-count").textContent = parts.join(" · ");
  return done;
}

function duration(seconds) {
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}
