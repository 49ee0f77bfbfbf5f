// The Steer tab's chart: the trials along one or two parameters, with a prior laid over them.
import { axisOf, fromUnit, labelOf, placeOf, toUnit } from "./axes.js";
import { draw, scoreRange, themeColour, thinned } from "./charts.js";
import { isEnsemble } from "./run-state.js";

// `draft` is what is being typed. Until it says something of these parameters, `latest` is shown with its verdict.
export function drawSteering(chart, run, draft, latest, { colour, axis, across, up }) {
  const specs = [across, up].filter(Boolean);
  const speaks = (prior) => specs.some((spec) => spec.name in prior.center);
  const given = !speaks(draft) && latest && latest.end == null && speaks(latest.prior) ? latest : null;
  const isRejected = given?.verdict.outcome === "rejected" && given.start == null;
  const look = {
    name: isRejected ? "Rejected prior" : given ? "Latest prior" : "Your prior",
    colour: themeColour(isRejected ? "bad" : "prior"),
  };
  const prior = given?.prior ?? draft;

  const trials = thinned(
    run.trials.filter((trial) =>
      trial.score !== null && !isEnsemble(trial) && specs.every((spec) => spec.name in trial.params)
    ),
  );
  const evidence = isRejected && !up ? evidenceLines(across, given, run) : [];
  const scores = scoreRange(trials.map((trial) => trial.score), run.sign, evidence.map((line) => line.y[0]));
  const traces = [
    ...(up ? [box(across, up, prior, look)] : bell(across, prior, look)),
    ...trialDots(trials, run, { across, up, colour, scores }),
    ...evidence,
  ];
  draw(chart, traces.filter((trace) => trace.x.length), {
    xTitle: across.title,
    yTitle: up?.title ?? axis,
    x: axisOf(across),
    y: up ? axisOf(up) : scores,
    yaxis2: { overlaying: "y", range: [0, 1.6], visible: false, fixedrange: true },
    dragmode: "select",
    selectdirection: up ? "d" : "h",
    selections: [],
    uirevision: undefined,
  });
}

function trialDots(trials, run, { across, up, colour, scores }) {
  const [low, high] = scores.range ?? [];
  const shown = ({ score }) => Math.min(high, Math.max(low, score));
  const merit = (trial) => (run.sign > 0 ? shown(trial) - low : high - shown(trial)) / (high - low);
  // As on the score chart: hollow if pruned, and along the edge if off the scale.
  const symbol = (
    trial,
  ) => (!up && shown(trial) !== trial.score
    ? `triangle-${run.sign > 0 ? "down" : "up"}`
    : trial.state === "pruned"
    ? "circle-open"
    : "circle");
  const dots = (name, some, marker) => ({
    name,
    x: some.map((trial) => placeOf(across, trial.params[across.name])),
    y: some.map((trial) => (up ? trial.params[up.name] : shown(trial))),
    text: some.map((trial) =>
      `Trial ${trial.number}: ${dashAgGridFunctions.formatNumber(trial.score)}${
        trial.state === "pruned" ? ", pruned" : ""
      }`
    ),
    mode: "markers",
    hoverinfo: "text",
    cliponaxis: false,
    marker: {
      size: some.map((trial) => (up ? 4 + 10 * merit(trial) ** 3 : 7)),
      symbol: some.map(symbol),
      opacity: 1,
      line: { width: 1, color: marker.color },
      ...marker,
    },
    unselected: { marker: { opacity: 1 } },
  });
  return [
    dots(up ? "Trials, larger if better" : "Trials, hollow if pruned", trials.filter((trial) => trial.prior === null), {
      color: colour,
    }),
    dots("Drawn by a prior", trials.filter((trial) => trial.prior !== null), { color: themeColour("prior") }),
    dots("Best", trials.filter((trial) => trial === run.bestSingle), {
      color: themeColour("text"),
      symbol: "star",
      size: 12,
    }),
  ];
}

function band(spec, centre, width) {
  return [-2, 2].map((reach) => fromUnit(spec, Math.min(1, Math.max(0, toUnit(spec, centre) + reach * width))));
}

// By the choices' places. A draft has them so already; the server has them by label.
function weightsOf(spec, wanted) {
  const byLabel = typeof wanted === "string" ? { [wanted]: 1 } : wanted;
  return spec.choices.map((choice, place) =>
    (wanted instanceof Map ? wanted.get(place) : byLabel[labelOf(choice)]) ?? 0
  );
}

function bell(spec, { center, width }, { name, colour }) {
  if (!(spec.name in center)) return [];
  const shared = { name, yaxis: "y2", hoverinfo: "skip" };
  if (spec.kind === "categorical") {
    const weights = weightsOf(spec, center[spec.name]);
    const y = weights.map((weight) => weight / Math.max(...weights));
    return [{
      ...shared,
      type: "bar",
      x: weights.map((_, place) => place),
      y,
      marker: { color: colour, opacity: 0.25 },
    }];
  }
  const units = Array.from({ length: 401 }, (_, step) => step / 400);
  const y = units.map((unit) => Math.exp(-0.5 * ((unit - toUnit(spec, center[spec.name])) / width[spec.name]) ** 2));
  return [{
    ...shared,
    x: units.map((unit) => fromUnit(spec, unit)),
    y,
    mode: "lines",
    line: { color: colour, width: 1.5 },
    fill: "tozeroy",
    fillcolor: `${colour}26`,
  }];
}

function spanOf(spec, { center, width }) {
  if (spec.kind !== "categorical") {
    return spec.name in center ? band(spec, center[spec.name], width[spec.name]) : band(spec, spec.low, 1);
  }
  const weights = spec.name in center ? weightsOf(spec, center[spec.name]) : spec.choices.map(() => 1);
  return [weights.findIndex(Boolean) - 0.4, weights.findLastIndex(Boolean) + 0.4];
}

function box(across, up, prior, { name, colour }) {
  if (!(across.name in prior.center || up.name in prior.center)) return { x: [] };
  const [[left, right], [bottom, top]] = [spanOf(across, prior), spanOf(up, prior)];
  const outline = { x: [left, right, right, left, left], y: [bottom, bottom, top, top, bottom] };
  return {
    name,
    ...outline,
    mode: "lines",
    line: { color: colour, width: 1.5 },
    fill: "toself",
    fillcolor: `${colour}26`,
    hoverinfo: "skip",
  };
}

// The two estimates that the safeguard compared.
function evidenceLines(spec, { prior, verdict }, run) {
  const level = (name, x, score, colour) => ({
    name,
    x,
    y: [run.shownSign * score, run.shownSign * score],
    mode: "lines",
    line: { color: themeColour(colour), dash: "dash", width: 2 },
    hoverinfo: "y",
  });
  const best = run.bestSingle?.params[spec.name];
  const center = best === undefined ? {} : { [spec.name]: spec.kind === "categorical" ? labelOf(best) : best };
  return [
    level("Hope there", spanOf(spec, prior), verdict.at_prior, "bad"),
    level("Hope near the best", spanOf(spec, { center, width: prior.width }), verdict.near_best, "good"),
  ];
}
