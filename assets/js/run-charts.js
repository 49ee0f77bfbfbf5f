// The two charts of a run.
import { draw, themeColour, thinned, worstWorthShowing, zoomedRange } from "./charts.js";

export const BY_TRIAL = { title: "Trial", of: (trial) => trial.number };
export const BY_TIME = { title: "Seconds", of: (trial) => trial.elapsed };

function axes(run, by, yTitle) {
  const fewTrials = by === BY_TRIAL && run.trials.length < 8;
  return { xTitle: by.title, yTitle, x: fewTrials ? { dtick: 1 } : {} };
}

export function drawScores(element, run, by, { colour, axis }) {
  const [from, to] = zoomedRange(element);
  const visible = thinned(run.trials.filter((trial) => by.of(trial) >= from && by.of(trial) <= to));
  const scores = visible.map((trial) => trial.score).filter((score) => score !== null);
  const worst = worstWorthShowing(scores, run.sign);
  const onScale = (trial) => trial.score !== null && run.sign * trial.score >= run.sign * worst;

  const markers = (name, trials, marker, extra = {}) => ({
    name,
    x: trials.map(by.of),
    y: trials.map((trial) => trial.score),
    text: trials.map((trial) => `Trial ${trial.number}: ${dashAgGridFunctions.formatNumber(trial.score ?? "failed")}`),
    hoverinfo: "text",
    mode: "markers",
    marker: { size: run.trials.length > 200 ? 5 : 7, ...marker },
    ...extra,
  });
  const alongEdge = (name, trials, marker) => markers(name, trials, marker, { y: trials.map(() => worst), cliponaxis: false });
  const inState = (state) => visible.filter((trial) => trial.state === state && onScale(trial));
  const dim = themeColour("dim");
  const traces = [
    markers("Complete", inState("complete"), { color: colour }),
    markers("Pruned", inState("pruned"), { color: dim, symbol: "circle-open" }),
    alongEdge("Off the scale", visible.filter((trial) => trial.score !== null && !onScale(trial)), {
      color: dim,
      symbol: run.sign > 0 ? "triangle-down" : "triangle-up",
    }),
    alongEdge("Failed", visible.filter((trial) => trial.score === null), { color: themeColour("bad"), symbol: "x" }),
    markers("Best", run.best ? [run.best] : [], { color: themeColour("text"), symbol: "circle-open", size: 14 }),
  ];
  if (!scores.length) traces[3].y.fill(0);
  draw(element, traces.filter((trace) => trace.x.length), { ...axes(run, by, axis), y: { showticklabels: scores.length > 0 } });
}

export function drawBest(element, run, by, { colour, axis }) {
  const traces = [];
  if (run.best) {
    const scores = run.improvements.map((trial) => trial.score);
    const worst = worstWorthShowing([...scores, run.best.score], run.sign);
    const steps = run.improvements.filter((trial) => run.sign * trial.score >= run.sign * worst);
    const [start, end] = [by.of(run.trials[0]), by.of(run.trials.at(-1))];
    traces.push({
      name: "Best so far",
      x: [...steps.map(by.of), end],
      y: [...steps.map((trial) => trial.score), run.best.score],
      mode: "lines+markers",
      line: { color: colour, shape: "hv" },
      marker: { size: [...steps.map(() => 6), 0], opacity: 1, line: { width: 0 } },
      hoverinfo: "x+y",
    });
    if (run.untuned !== null && run.sign * run.untuned >= run.sign * worstWorthShowing([...scores, run.untuned], run.sign)) {
      const line = { color: themeColour("dim"), dash: "dash", width: 1 };
      traces.push({ name: "Untuned model", x: [start, end], y: [run.untuned, run.untuned], mode: "lines", line, hoverinfo: "y" });
    }
  }
  draw(element, traces, axes(run, by, axis));
}
