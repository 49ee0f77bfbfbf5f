// The Pareto front: its chart, and the list of its trials.
import { asText, draw, loadPlotly, onThemeChange, scoreRange, themeColour, thinned } from "./charts.js";
import { element, whenInView, whenShown } from "./elements.js";
import { pipelineLabel } from "./labels.js";
import { throttled } from "./pace.js";
import { settings } from "./trial-table.js";

// Returns the function to call when trials have arrived, or the run's state has changed.
export function liveFront(root, run, signal) {
  const find = (name) => root.querySelector(`#front-${name}`);
  const [card, pickers] = [root.querySelector("#front"), [...root.querySelectorAll("#front select")]];
  let listed = null;

  const show = throttled(
    () => {
      card.hidden = !run.front.length;
      if (!card.checkVisibility()) return;
      const objectives = run.objectives;
      if (!pickers[0].length) offer(pickers, objectives);
      find("pickers").hidden = objectives.length < 3;
      const [across, up] = pickers.map(({ selectedIndex }) => objectives[selectedIndex]);
      // A chart that no one can see must not hold up the others.
      if (window.Plotly && isInView()) drawFront(find("chart"), run, across, up, root.dataset.colour);
      const shown = `${run.front.at(-1).number} ${run.state}`;
      if (listed !== shown) find("trials").replaceChildren(table(run));
      listed = shown;
    },
    400,
    signal,
  );

  const isInView = whenInView(card, show, signal);
  whenShown(card, show, signal);
  card.addEventListener("change", show);
  loadPlotly().then(show);
  onThemeChange(show, signal);
  return show;
}

function offer([across, up], objectives) {
  for (const picker of [across, up]) picker.append(...objectives.map(({ name }) => new Option(name)));
  across.selectedIndex = 1;
}

function drawFront(chart, run, across, up, colour) {
  const trace = (name, trials, look) => ({
    name,
    x: trials.map(across.of),
    y: trials.map(up.of),
    text: trials.map(({ number, params }) =>
      asText(`Trial ${number} ${run.hasPipelines ? pipelineLabel(params.pipeline) : ""}`)
    ),
    hoverinfo: "text+x+y",
    mode: "markers",
    ...look,
  });
  const others = thinned(run.trials.filter((trial) => trial.state === "complete" && !run.front.includes(trial)), true);
  const front = run.front.toSorted((one, other) => across.sign * (across.of(other) - across.of(one)));
  // With more objectives, a line through two of them would not be a boundary.
  const steps = run.objectives.length === 2 &&
    { mode: "lines+markers", line: { color: colour, shape: "hv", width: 1.5 } };
  const title = ({ name, sign, isLog }) => (isLog ? name : `${name} (${sign > 0 ? "higher" : "lower"} is better)`);
  const range = ({ of, sign }) => scoreRange([...others, ...front].map(of), sign, front.map(of));
  draw(
    chart,
    [
      trace("Beaten by another", others, { marker: { size: 6, color: themeColour("dim"), opacity: 0.5 } }),
      trace("On the front", front, { marker: { size: 8, color: colour }, ...steps }),
    ].filter(({ x }) => x.length),
    {
      xTitle: title(across),
      yTitle: title(up),
      x: across.isLog ? { type: "log", dtick: "D2", tickformat: "~g" } : range(across),
      y: range(up),
    },
  );
}

function table(run) {
  const objectives = run.objectives;
  const hasModels = run.plan.data && !run.plan.own_code && ["complete", "stopped"].includes(run.state);
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = run.front.toSorted((one, other) => run.sign * (other.score - one.score)).map((trial) =>
    line("td", [
      String(trial.number),
      ...objectives.map(({ of }) => dashAgGridFunctions.formatNumber(of(trial))),
      run.hasPipelines ? pipelineLabel(trial.params.pipeline) : settings(trial.params, run),
      ...(hasModels ? [downloadButton(trial)] : []),
    ])
  );
  const header = ["Trial", ...objectives.map(({ name }) => name), run.hasPipelines ? "Pipeline" : "Parameters"];
  return element("table", { className: "plain" }, line("th", [...header, ...(hasModels ? ["Model"] : [])]), ...rows);
}

function downloadButton({ number }) {
  const ariaLabel = `Download the model of trial ${number}`;
  const button = element("button", { className: "link-button small members-only", ariaLabel }, "Download");
  Object.assign(button.dataset, { download: `trial-${number}`, name: `The model of trial ${number}` });
  return button;
}
