// The two charts of a run.
import { asText, draw, scoreRange, sketch, themeColour, thinned, worstWorthShowing, zoomedRange } from "./charts.js";
import { kindOf, modelKinds, pipelineLabel } from "./labels.js";

export const BY_TRIAL = { title: "Trial", of: (trial) => trial.number };
export const BY_TIME = { title: "Seconds", of: (trial) => trial.elapsed };

function axes(run, by, yTitle) {
  const last = run.trials.length ? by.of(run.trials.at(-1)) : 0;
  // While the search runs, there is room for the next trials, so that the axis need not move for each.
  const planned = by === BY_TRIAL ? run.budget.n_trials : run.budget.time_budget;
  const ahead = run.hasEnded ? last : Math.min(planned ?? Infinity, 2 ** Math.ceil(Math.log2(1.25 * last + 4)));
  const x = {
    autorangeoptions: { include: [0, ahead] },
    dtick: by === BY_TRIAL && ahead < 8 ? 1 : undefined,
    showticklabels: run.trials.length > 0,
  };
  return { xTitle: by.title, yTitle, x, ...steeringMarks(run, by) };
}

// A line before the first trial that each prior or widening could affect.
function steeringMarks(run, by) {
  const priors = [...run.priors.values()].filter((prior) => prior.start !== null);
  const marks = !run.trials.length ? [] : [
    ...priors.map(({ start, number, author }) => ({
      start,
      text: `Prior ${number}${author && `, ${author}`}`,
      color: themeColour("prior"),
    })),
    ...run.widenings.map((start) => ({ start, text: "Widened", color: themeColour("dim") })),
  ];
  const at = (start) => (by === BY_TRIAL ? start - 0.5 : start && by.of(run.trials[start - 1] ?? run.trials.at(-1)));
  return {
    shapes: marks.map(({ start, color }) => ({
      type: "line",
      x0: at(start),
      x1: at(start),
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { color, width: 1.5, dash: "dot" },
    })),
    annotations: marks.map(({ start, text, color }) => ({
      text: asText(text),
      x: at(start),
      xanchor: "left",
      yref: "paper",
      y: 0.03,
      yanchor: "bottom",
      textangle: -90,
      showarrow: false,
      font: { color, size: 11 },
    })),
  };
}

const PRUNED = "Pruned, at its estimated full score";
const KINDS = ["Complete", PRUNED, "Drawn by a prior", "Drawn and pruned", "Off the scale", "Failed"];

// Where and how each trial is marked. Those without a place on the scale go along its edge, `worst`.
function placer(run, by, colour, worst) {
  const [size, dim] = [run.trials.length > 200 ? 5 : 7, themeColour("dim")];
  const markers = {
    Complete: { size, color: colour },
    [PRUNED]: { size, color: dim, symbol: "circle-open" },
    "Drawn by a prior": { size, color: themeColour("prior") },
    "Drawn and pruned": { size, color: themeColour("prior"), symbol: "circle-open" },
    "Off the scale": { size, color: dim, symbol: run.sign > 0 ? "triangle-down" : "triangle-up" },
    Failed: { size, color: themeColour("bad"), symbol: "x" },
  };
  return (trial) => {
    const onScale = trial.score !== null && run.sign * trial.score >= run.sign * worst;
    const kind = onScale
      ? KINDS[(trial.state === "pruned") + 2 * Boolean(trial.prior)]
      : trial.state === "failed"
      ? "Failed"
      : "Off the scale";
    const score = dashAgGridFunctions.formatNumber(trial.score ?? trial.state);
    const pipeline = run.hasPipelines ? `<br>${asText(pipelineLabel(trial.params.pipeline))}` : "";
    const text = `Trial ${trial.number}: ${
      trial.state === "pruned" && onScale ? "pruned, about " : ""
    }${score}${pipeline}`;
    const model = onScale && run.hasPipelines && kindOf(trial.params.pipeline);
    if (model) {
      const marker = { size, symbol: markers[kind].symbol ?? "circle", color: model.colour };
      return { kind: model.name, text, x: by.of(trial), y: trial.score, marker };
    }
    return { kind, text, x: by.of(trial), y: onScale ? trial.score : worst, marker: markers[kind] };
  };
}

// Returns a function that sketches later trials on the chart as drawn, and says whether it could.
export function drawScores(element, run, by, { colour, axis }) {
  const [from, to] = zoomedRange(element);
  const visible = thinned(run.trials.filter((trial) => by.of(trial) >= from && by.of(trial) <= to), run.hasEnded);
  const scores = visible.map((trial) => trial.score).filter((score) => score !== null);
  const place = placer(run, by, colour, scores.length ? worstWorthShowing(scores, run.sign) : 0);
  const points = visible.map(place);
  const traces = [...modelKinds().map(({ name }) => name), ...KINDS].map((kind) =>
    markerTrace(kind, points.filter((point) => point.kind === kind))
  );
  if (run.best) {
    const marker = { color: themeColour("text"), symbol: "star", size: 12 };
    traces.push(markerTrace("Best", [{ ...place(run.best), marker }]));
  }
  draw(element, traces.filter((trace) => trace.x.length), {
    ...axes(run, by, axis),
    y: { showticklabels: scores.length > 0 },
    notes: legendNotes(run, visible),
  });
  return (trials) => sketch(element, trials.map(place));
}

function legendNotes(run, trials) {
  const looksBetter = ({ state, score }) => state === "complete" && run.sign * score > run.sign * run.best.score;
  return [
    run.hasPipelines && trials.some(({ state }) => state === "pruned") && ["○", PRUNED],
    trials.some(looksBetter) && ["", "The best is chosen by a steadier score than this one."],
  ].filter(Boolean);
}

function markerTrace(name, points) {
  const [x, y, text] = ["x", "y", "text"].map((field) => points.map((point) => point[field]));
  const symbols = new Set(points.map((point) => point.marker.symbol));
  return {
    name,
    x,
    y,
    text,
    mode: "markers",
    marker: {
      ...points[0]?.marker,
      symbol: symbols.size > 1 ? points.map((point) => point.marker.symbol) : [...symbols][0],
    },
    hoverinfo: "text",
    cliponaxis: false,
  };
}

export function drawBest(element, run, by, { colour, axis }) {
  if (!run.best) return draw(element, [], { ...axes(run, by, axis), y: { showticklabels: false } });
  const steps = run.improvements;
  const [start, end] = [by.of(run.trials[0]), by.of(run.trials.at(-1))];
  const worst = worstWorthShowing(run.trials.map(({ score }) => score).filter((score) => score !== null), run.sign);
  const isOnScale = (score) => score !== null && run.sign * score >= run.sign * worst;
  const best = {
    name: "Best so far",
    x: [...steps.map(by.of), end],
    y: [...steps.map((trial) => trial.score), run.best.score],
    mode: "lines+markers",
    line: { color: colour, shape: "hv" },
    marker: { size: [...steps.map(() => 6), 0], opacity: 1, line: { width: 0 } },
    hoverinfo: "x+y",
  };
  const margin = start === end ? 0.5 : 0;
  const untuned = {
    name: "Untuned model",
    x: [start - margin, end + margin],
    y: [run.untuned, run.untuned],
    mode: "lines",
    line: { color: themeColour("dim"), dash: "dash", width: 1 },
    hoverinfo: "y",
  };
  const y = scoreRange([run.best.score], run.sign, [...best.y, run.untuned].filter(isOnScale));
  draw(element, isOnScale(run.untuned) ? [best, untuned] : [best], { ...axes(run, by, axis), y });
}
