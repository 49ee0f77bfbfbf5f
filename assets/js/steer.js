// The Run page's Steer tab: drag or type a prior, see it over the trials, and follow the priors given.
import { fromUnit, toUnit } from "./axes.js";
import { loadPlotly, onThemeChange } from "./charts.js";
import { whenShown } from "./elements.js";
import { shortName } from "./labels.js";
import { throttled } from "./pace.js";
import { showPoints } from "./point-list.js";
import { showPriors } from "./prior-list.js";
import { drawSteering } from "./steer-chart.js";

// Returns the function to call when events have arrived.
export function liveSteering(root, run, signal) {
  const [place, chart] = [root.querySelector("#steer"), root.querySelector("#steer-chart")];
  if (!place) return () => {};
  let draft = null;
  let isDragging = false;
  // One's own prior shows at once, though a function's search records it only between trials.
  let sent = null;
  let widenings = -1;

  const priors = () => [...run.priors.values(), ...(sent && !run.priors.has(sent.id) ? [sent] : [])];
  const show = async () => {
    if (!run.plan || !place.checkVisibility()) return;
    // New rows would lose what is typed, so they wait until it is applied or cleared.
    const isTyping = draft?.typed.length || [...root.querySelectorAll("#try-fields input")].some(({ value }) => value);
    if (widenings < run.widenings.length && !isTyping) {
      dash_clientside.set_props("space-wanted", { data: widenings = run.widenings.length });
    }
    showPriors(root.querySelector("#priors"), priors(), run);
    showPoints(root.querySelector("#points"), run);
    await loadPlotly();
    if (isDragging || !run.space[draft?.x] || !chart.checkVisibility() || signal.aborted) return;
    const isFirst = !chart.data;
    drawSteering(chart, run, draftedPrior(draft, run), priors().at(-1), { ...root.dataset, ...shownSpecs(draft, run) });
    if (isFirst) {
      chart.on("plotly_selected", (selection) => selection?.range && typeIn(selection.range, shownSpecs(draft, run)));
    }
  };
  const [showNow, showSoon] = [30, 700].map((milliseconds) => throttled(show, milliseconds, signal));
  const clear = () => draft.typed.forEach(({ value: _value, ...id }) => dash_clientside.set_props(id, { value: "" }));

  addEventListener("prior-draft", ({ detail }) => [draft = detail, showNow()], { signal });
  addEventListener("prior-given", ({ detail }) => [sent = { ...detail, isPending: true }, clear(), showNow()], {
    signal,
  });
  chart.addEventListener("pointerdown", () => (isDragging = true));
  addEventListener("pointerup", () => isDragging && [isDragging = false, setTimeout(showNow, 100)], { signal });
  root.querySelector("#prior-clear").addEventListener("click", clear);
  onThemeChange(showNow, signal);
  whenShown(place, showNow, signal);
  return (events) => (events.some((event) => event.kind === "steer") ? showNow : showSoon)();
}

function shownSpecs({ x, y }, run) {
  const [across, up] = [x, y].map((place) =>
    run.space[place] && { ...run.space[place], place: Number(place), title: shortName(run.space[place].name, run) }
  );
  return { across, up: up && up.name !== across.name ? up : null };
}

// What is typed so far, in the shape in which the server gives priors back.
function draftedPrior({ typed }, run) {
  const [center, width] = [{}, {}];
  const usual = 1 / (5 * (1 + run.priors.size));
  for (const { steer, place, choice, value } of typed) {
    const { name, choices } = run.space[place];
    if (steer === "weight") (center[name] ??= new Map()).set(choice, Number(value));
    if (steer === "centre") [center[name], width[name]] = [Number(value.replaceAll(",", "")), usual];
    if (steer === "confidence" && !choices.length) width[name] = (1 - Math.min(99, value) / 100) / 4;
  }
  return { center, width };
}

// A dragged range is the prior's centre, and two deviations each way.
function typeIn(range, { across, up }) {
  for (const [spec, ends] of [[across, range.x], [up, range.y]].filter(([spec]) => spec)) {
    const set = (steer, value, extra) => dash_clientside.set_props({ steer, place: spec.place, ...extra }, { value });
    const [from, to] = [Math.min(...ends), Math.max(...ends)];
    if (spec.kind === "categorical") {
      spec.choices.forEach((_, choice) =>
        set("weight", choice >= from - 0.2 && choice <= to + 0.2 ? 1 : "", { choice })
      );
      continue;
    }
    const [low, high] = [from, to].map((end) => Math.min(1, Math.max(0, toUnit(spec, end) || 0)));
    const centre = fromUnit(spec, (low + high) / 2);
    const digits = 3 + Math.max(0, Math.ceil(Math.log10(Math.abs(centre) / (spec.high - spec.low))));
    const rounded = spec.kind === "int" ? Math.round(centre) : Number(centre.toPrecision(Math.min(15, digits)));
    set("centre", String(Math.min(spec.high, Math.max(spec.low, rounded))));
    set("confidence", Math.min(99, Math.round(100 * (1 - (high - low)))));
  }
}
