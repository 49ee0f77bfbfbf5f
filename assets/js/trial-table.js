// The table of trials: its rows, the selection that filters them, and the trial that is opened.
import { labelOf } from "./axes.js";
import { element, whenInView } from "./elements.js";
import { pipelineLabel, shortName } from "./labels.js";
import { throttled } from "./pace.js";
import { mean } from "./run-state.js";
import { openTab } from "./tabs.js";

const figure = (value) => dashAgGridFunctions.formatNumber(value);
const spelt = (value) => typeof value === "number" && !Number.isInteger(value) ? figure(value) : labelOf(value);

// `addRows` is to be called when trials have arrived. `select` takes a list of their numbers, or null for all.
export function liveTable(root, run, signal) {
  const bar = root.querySelector("#selection");
  let [shown, selected] = [0, null];
  const grid = () => dash_ag_grid.getApiAsync("trials");
  const open = ({ data }) => data && showTrial(root.querySelector("#trial"), run.trials[data.number], run);

  grid().then((api) => {
    api.addEventListener("rowClicked", open);
    api.addEventListener("cellKeyDown", (cell) => cell.event.key === "Enter" && open(cell));
  });

  async function add() {
    const api = await grid();
    if (signal.aborted || shown === run.trials.length) return;
    const rows = run.trials.slice(shown).map((trial) => tableRow(trial, run));
    if (!run.plan.data) addColumns(api, rows);
    api.applyTransaction({ add: rows });
    api.refreshCells({ columns: ["score"] });
    shown = run.trials.length;
  }

  // Rows that no one can see yet must not hold up the charts.
  const addSoon = throttled(add, 1000, signal);
  const isInView = whenInView(root.querySelector("#trial-table"), addSoon, signal);
  const addRows = () => (isInView() || run.hasEnded) && addSoon();

  async function select(numbers) {
    selected = numbers && new Set(numbers);
    bar.hidden = !selected;
    bar.querySelector("span").textContent =
      `${selected?.size.toLocaleString()} of ${run.trials.length.toLocaleString()} trials are selected.`;
    const api = await grid();
    api.updateGridOptions({
      isExternalFilterPresent: () => Boolean(selected),
      doesExternalFilterPass: ({ data }) => selected.has(data.number),
    });
    api.onFilterChanged();
    root.dispatchEvent(new CustomEvent("selection", { detail: selected }));
  }

  bar.querySelector("#selection-show").addEventListener("click", () => openTab(root, "trials"));
  bar.querySelector("#selection-clear").addEventListener("click", () => select(null));
  return { addRows, select };
}

// A function's further values, and the parameters of an Optuna study, become known only with its trials.
function addColumns(api, rows) {
  const columns = api.getColumnDefs();
  const fields = new Set(rows.flatMap(Object.keys).filter((field) => field.includes(":")));
  const added = [...fields.difference(new Set(columns.map(({ field }) => field)))].map((field) => {
    const headerName = field.slice(field.indexOf(":") + 1);
    const valueFormatter = ({ value }) => (value === undefined ? "" : spelt(value));
    return { field, headerName, type: "rightAligned", minWidth: 50 + 8 * headerName.length, valueFormatter };
  });
  const place = columns.findIndex(({ field }) => field === "steered");
  if (added.length) api.setGridOption("columnDefs", columns.toSpliced(place, 0, ...added));
}

function tableRow(trial, run) {
  const { number, state, error, fold_scores: folds } = trial;
  const spread = folds.length > 1 ? Math.sqrt(mean(folds.map((each) => (each - mean(folds)) ** 2))) : null;
  const steered = run.stopped.has(number) && state === "pruned"
    ? "stopped"
    : trial.prior
    ? `prior ${trial.prior}`
    : run.wasAskedFor(trial)
    ? "asked for"
    : null;
  const row = { id: String(number), number, state, steered, spread, error, seconds: trial.wall_seconds };
  // A pruned trial's estimate may change with the best.
  Object.defineProperty(row, "score", { get: () => trial.score, enumerable: true });
  const params = Object.entries(trial.params);
  row.asked = trial.id;
  for (const [name, value] of Object.entries(trial.values ?? {})) {
    if (name !== run.plan.metric) row[`value:${name}`] = value;
  }
  for (const [name, value] of params) row[`param:${name}`] = typeof value === "object" ? labelOf(value) : value;
  if (run.hasPipelines) {
    [row.pipeline, row.parameters] = [pipelineLabel(trial.params.pipeline), settings(trial.params, run)];
  }
  return row;
}

// The parameters in a line, without the pipeline.
export const settings = (params, run) =>
  Object.entries(params).filter(([name]) => !(run.hasPipelines && name === "pipeline"))
    .map(([name, value]) => `${shortName(name, run)}=${spelt(value)}`).join(", ");

function showTrial(dialog, trial, { best }) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, String(cell))));
  const table = (header, rows) =>
    element("table", { className: "plain" }, line("th", header), ...rows.map((row) => line("td", row)));
  const compared = [trial, ...(best && best !== trial ? [best] : [])];
  const folds = compared.at(-1).fold_scores.map((
    _,
    fold,
  ) => [fold + 1, ...compared.map((each) => figure(each.fold_scores[fold] ?? "not scored"))]);
  const outcome = trial.error
    ? element("p", { className: "notice error paragraph" }, trial.error)
    : table(["Fold", "Score", `Best, trial ${best?.number}`].slice(0, compared.length + 1), folds);
  const close = element("button", { className: "link-button small", onclick: () => dialog.close() }, "Close");
  const heading = element(
    "div",
    { className: "card-heading" },
    element("h2", {}, `Trial ${trial.number}: ${trial.state}`),
    close,
  );
  const params = table(
    ["Parameter", "Value"],
    Object.entries(trial.params).map(([name, value]) => [name, spelt(value)]),
  );
  dialog.replaceChildren(element("div", { className: "stack" }, heading, outcome, params));
  dialog.showModal();
}
