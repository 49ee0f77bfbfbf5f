// The Model tab's threshold slider. The server sends the figures at every threshold, so moving it asks for nothing.
import { element } from "./elements.js";

const FIGURES = { precision: "Precision", recall: "Recall", cost: "Mean cost of a row" };
const count = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });
const share = (value) => value?.toLocaleString("en", { maximumSignificantDigits: 3 }) ?? "–";

// Returns the function that takes the figures and the model's own threshold. Without figures, it hides the slider.
export function thresholdSlider(root) {
  const [place, view, apply] = ["", "-view", "-apply"].map((part) => root.querySelector(`#threshold${part}`));
  const slider = element("input", { type: "range", min: 0, ariaLabel: "Decision threshold" });
  const [rule, figures, matrix] = [element("p"), element("dl"), element("table", { className: "plain" })];
  const positive = `'${place.dataset.positive}'`;
  let [rows, own] = [[], null];

  function show() {
    const row = rows[slider.value];
    const line = (title, ...cells) => element("tr", {}, element("th", { scope: "row" }, title), ...cells.map(cell));
    const cell = (name) => element("td", {}, count(row[name]));
    slider.ariaValueText = String(row.threshold);
    rule.textContent = `Predict ${positive} from a probability of ${row.threshold}` +
      (row.threshold === own ? ", as the model does." : `. The model uses ${own}.`);
    figures.replaceChildren(
      ...Object.entries(FIGURES).map(([name, title]) =>
        element("div", {}, element("dt", { className: "dim" }, title), element("dd", {}, share(row[name])))
      ),
    );
    matrix.replaceChildren(
      element("tr", {}, element("td"), element("th", {}, `Predicted ${positive}`), element("th", {}, "Predicted not")),
      line(`Actually ${positive}`, "true_positive", "false_negative"),
      line("Actually not", "false_positive", "true_negative"),
    );
    apply.hidden = row.threshold === own;
  }

  view.replaceChildren(element("div", { className: "stack" }, rule, slider, figures), matrix);
  slider.addEventListener("input", show);
  apply.addEventListener("click", () => {
    apply.hidden = true;
    // The time makes a second try with the same threshold a change too.
    dash_clientside.set_props("chosen-threshold", {
      data: { threshold: rows[slider.value].threshold, at: Date.now() },
    });
  });
  return (found = [], threshold = null) => {
    const isShown = rows.length && found.length;
    place.hidden = !found.length;
    [rows, own] = [found, threshold ?? 0.5];
    if (isShown || !found.length) return;
    slider.max = rows.length - 1;
    slider.value = rows.findIndex((row) => row.threshold === own);
    show();
  };
}
