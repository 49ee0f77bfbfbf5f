// Keeps the Searches page's rows current.
import { throttled } from "./pace.js";
import { fetchJson, listen } from "./stream.js";

export function mountSearches(root, signal) {
  const grid = dash_ag_grid.getApiAsync("runs");
  let cursor = 0;

  function showOrHide(api) {
    let isEmpty = true;
    api.forEachNode(() => (isEmpty = false));
    root.querySelector("#no-runs").hidden = !isEmpty;
    root.querySelector("#some-runs").hidden = isEmpty;
  }

  grid.then((api) => api.addEventListener("rowDataUpdated", () => signal.aborted || !cursor || showOrHide(api)));
  const refresh = throttled(async () => {
    const [changed, api] = await Promise.all([fetchJson(`/api/runs?after=${cursor}`), grid]);
    const shown = (row) => api.getRowNode(row.id)?.data;
    // Answers may overtake each other.
    const rows = signal.aborted ? [] : changed?.filter((row) => row.cursor >= (shown(row)?.cursor ?? 0));
    if (!rows?.length) return;
    cursor = Math.max(cursor, ...rows.map((row) => row.cursor));
    api.applyTransaction({ update: rows.filter(shown), add: rows.filter((row) => !shown(row)) });
  }, 400, signal);

  listen({ onEvents: refresh, onConnect: refresh }, signal);
  refresh();
  root.querySelector("#runs-filter").addEventListener("input", async ({ target }) => {
    (await grid).setGridOption("quickFilterText", target.value);
  });
}
