// Keeps the Searches page's rows current.
import { throttled } from "./pace.js";
import { fetchJson, listen } from "./stream.js";

export function mountSearches(root, signal) {
  const grid = dash_ag_grid.getApiAsync("runs");
  let cursor = Number(root.dataset.cursor);

  const refresh = throttled(async () => {
    const rows = (await fetchJson(`/api/runs?after=${cursor}`))?.filter((row) => row.cursor > cursor);
    const api = await grid;
    if (!rows?.length || signal.aborted) return;
    cursor = Math.max(...rows.map((row) => row.cursor));
    const isShown = (row) => api.getRowNode(row.id);
    api.applyTransaction({ update: rows.filter(isShown), add: rows.filter((row) => !isShown(row)) });
    root.querySelector("#no-runs").hidden = true;
    root.querySelector("#some-runs").hidden = false;
  }, 400, signal);

  listen({ onEvents: refresh, onConnect: refresh }, signal);
  refresh();
  root.querySelector("#runs-filter").addEventListener("input", async ({ target }) => {
    (await grid).setGridOption("quickFilterText", target.value);
  });
}
