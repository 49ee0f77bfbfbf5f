// The Run page's Model tab. The server words it, with all of the user's text escaped.
import { drawChart, loadPlotly, onThemeChange } from "./charts.js";
import { element, whenShown } from "./elements.js";
import { leadToFields } from "./fields.js";
import { breathe } from "./pace.js";
import { fetchJson } from "./stream.js";
import { thresholdSlider } from "./threshold.js";
import { dropZone } from "./upload.js";

// Returns the function to call when events have arrived.
export function liveModel(root, run, signal) {
  const place = root.querySelector("#assessment");
  if (!place) return () => {};
  const [use, code, copy] = ["#use-model", "#model-code", "#copy-code"].map((part) => root.querySelector(part));
  let [shown, timer, upload] = [null, null, null];
  let stateChanges = 0;
  const showThresholds = thresholdSlider(root);
  const hasModel = () => ["complete", "stopped"].includes(run.state) && Boolean(run.best);
  const predict = () => dash_clientside.set_props("new-rows", { data: hasModel() ? upload : null });

  const purge = () => place.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
  const say = (text) => [purge(), place.replaceChildren(element("p", { className: "dim" }, text)), shown = null];
  let round = 0;
  async function drawAll() {
    const mine = ++round;
    for (const chart of place.querySelectorAll("[data-chart]")) {
      await breathe();
      if (mine !== round || !chart.checkVisibility()) return;
      drawChart(chart, JSON.parse(chart.dataset.chart));
    }
  }

  async function show() {
    clearTimeout(timer);
    if (signal.aborted || !place.parentElement.checkVisibility()) return;
    if (!hasModel()) {
      return say(
        run.hasEnded
          ? "This search ended without a model."
          : "The model is fitted and tested when the search ends or is stopped.",
      );
    }
    const askedAt = stateChanges;
    const [answer] = await Promise.all([fetchJson(`/api/runs/${root.dataset.run}/model`), loadPlotly()]);
    if (askedAt !== stateChanges) return;
    if (!answer?.isWhole) timer = setTimeout(show, 300);
    if (!answer?.html) return shown || say("Testing the model…");
    if (answer.html !== shown) {
      purge();
      place.innerHTML = shown = answer.html;
      code.textContent = answer.code;
      showThresholds(answer.thresholds, answer.threshold);
      copy.parentElement.hidden = false;
      drawAll();
    }
  }

  // More trials or a threshold bring another model, so all that came from the last one goes, even while out of view.
  function startAfresh() {
    stateChanges += 1;
    say("");
    showThresholds();
    code.textContent = "";
    copy.parentElement.hidden = true;
    use.hidden = !hasModel();
    if (root.querySelector("#explain-row")?.value) dash_clientside.set_props("explain-row", { value: "" });
    if (upload) {
      dash_clientside.set_props("predicted", { children: null });
      dash_clientside.set_props("predicted-html", { data: "" });
      predict();
    }
    show();
  }

  copy.addEventListener("click", async () => {
    code.parentElement.open = true;
    getSelection().selectAllChildren(code);
    // A page that is not served securely has no clipboard, so there the code is only selected.
    await navigator.clipboard?.writeText(code.textContent);
  });
  leadToFields(use, "predict");
  dropZone(use, signal, async (file, put) => {
    upload = await put(`/api/runs/${root.dataset.run}/new-rows?name=${encodeURIComponent(file.name)}`, file);
    predict();
  });
  onThemeChange(drawAll, signal);
  whenShown(place.parentElement, () => show().then(drawAll), signal);
  return (events) => events.some((event) => ["state", "threshold"].includes(event.kind)) && startAfresh();
}
