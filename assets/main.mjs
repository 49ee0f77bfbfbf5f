// Brings each page's live parts to life when Dash shows the page, and ends them when it leaves.
import { loadPlotly } from "./js/charts.js";
import { mountComparison } from "./js/comparison.js";
import { watchCallbacks } from "./js/connection.js";
import { mountFields } from "./js/fields.js";
import { mountPipelineMap } from "./js/pipeline-map.js";
import { mountRun } from "./js/run.js";
import { mountSearches } from "./js/searches.js";
import { mountUpload } from "./js/upload.js";

const mountForm = (root, signal) => [mountUpload(root, signal), mountPipelineMap(root), mountFields(root, signal)];
const MOUNT = { comparison: mountComparison, run: mountRun, searches: mountSearches, upload: mountForm };
let mounted = null;

function follow() {
  if (mounted?.root.isConnected) return;
  mounted?.lifetime.abort();
  mounted?.root.querySelectorAll(".chart").forEach((chart) => window.Plotly?.purge(chart));
  mounted = null;
  const root = document.querySelector("[data-live]");
  if (!root) return;
  mounted = { root, lifetime: new AbortController() };
  document.title = `${root.querySelector("h1").textContent} · BayesOptuna`;
  MOUNT[root.dataset.live]?.(root, mounted.lifetime.signal);
  // Loaded while the visitor reads, so that the first chart need not wait for it.
  setTimeout(loadPlotly, 300);
}

watchCallbacks();
new MutationObserver(follow).observe(document.body, { childList: true, subtree: true });
follow();
