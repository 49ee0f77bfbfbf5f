// Keeps the Searches page's rows current.
import { throttled } from "./pace.js";
import { fetchJson, listen } from "./stream.js";

const NAMES_MILLISECONDS = 3000;

export function mountSearches(root, signal) {
  const grid = dash_ag_grid.getApiAsync("runs");
  let [cursor, lastIds, extra] = [0, null, ""];

  function showOrHide(api) {
    let isEmpty = true;
    api.forEachNode(() => (isEmpty = false));
    root.querySelector("#no-runs").hidden = !isEmpty;
    root.querySelector("#some-runs").hidden = isEmpty;
  }

  grid.then((api) => api.addEventListener("rowDataUpdated", () => signal.aborted || !cursor || showOrHide(api)));
  const refresh = throttled(
    async () => {
      const address = `/api/runs?after=${cursor}${extra}`;
      extra = "";
      const [changed, api] = await Promise.all([fetchJson(address), grid]);
      const shown = (row) => api.getRowNode(row.id)?.data;
      // Answers may overtake each other.
      const rows = signal.aborted
        ? []
        : changed?.filter((row) => !row.owns_runs || row.cursor >= (shown(row)?.cursor ?? 0));
      if (!rows?.length) return;
      cursor = Math.max(cursor, ...rows.map((row) => row.cursor));
      api.applyTransaction({ update: rows.filter(shown), add: rows.filter((row) => !shown(row)) });
    },
    400,
    signal,
  );

  listen({ onEvents: refresh, onConnect: refresh }, signal);
  refresh();
  const timer = setInterval(async () => {
    const ids = document.hidden ? null : await followNames(await grid, signal);
    if (!ids || ids === lastIds) return;
    // A comparison of ticked runs may have been made, or have lost a run.
    [lastIds, extra] = [ids, "&comparisons"];
    refresh();
  }, NAMES_MILLISECONDS);
  signal.addEventListener("abort", () => clearInterval(timer));
  root.querySelector("#runs-filter").addEventListener("input", async ({ target }) => {
    (await grid).setGridOption("quickFilterText", target.value);
  });
  // Delete must not reach a row that the filter hides.
  grid.then((api) =>
    api.addEventListener("modelUpdated", () => {
      // The grid sends its events late, even after the page has been left.
      if (api.isDestroyed()) return;
      const nodes = api.getSelectedNodes().filter((node) => !node.displayed);
      if (nodes.length) api.setNodesSelected({ nodes, newValue: false });
    })
  );
}

// Renaming and deleting are no events of a run, so the stream does not bring them. Returns the ids that there are.
async function followNames(api, signal) {
  const asked = [];
  api.forEachNode((node) => asked.push(node.data));
  const names = await fetchJson("/api/names");
  if (!names || signal.aborted) return;
  const rows = asked.filter((row) => api.getRowNode(row.id)?.data === row && row.name !== names[row.id]);
  const update = rows.filter((row) => row.id in names).map((row) => ({ ...row, name: names[row.id] }));
  if (rows.length) api.applyTransaction({ update, remove: rows.filter((row) => !(row.id in names)) });
  return String(Object.keys(names));
}
