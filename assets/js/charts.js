// What all charts share: Plotly itself, the look, and how much of the data to show.
const MAX_MARKERS = 600;
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
let loading = null;

export function loadPlotly() {
  loading ??= new Promise((onload) => {
    const src = document.querySelector("[data-plotly]").dataset.plotly;
    document.head.append(Object.assign(document.createElement("script"), { src, onload }));
  });
  return loading;
}

export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function onThemeChange(redraw, signal) {
  const observer = new MutationObserver(redraw);
  observer.observe(document.documentElement, { attributeFilter: ["data-mantine-color-scheme"] });
  signal.addEventListener("abort", () => observer.disconnect());
}

// Plotly reads a few tags in any text.
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export function draw(element, traces, { xTitle, yTitle, x = {}, y = {}, ...extra }) {
  const [text, line] = [themeColour("dim"), themeColour("line")];
  const axis = (title) => ({ title: { text: asText(title), standoff: 8 }, zeroline: false, gridcolor: line, linecolor: line });
  Plotly.react(element, traces, {
    xaxis: { ...axis(xTitle), showgrid: false, ...x },
    yaxis: { ...axis(yTitle), tickformat: ".4~g", hoverformat: ".4g", ...y },
    margin: { l: 72, r: 12, t: 24, b: 42 },
    font: { family: themeColour("font"), size: 12, color: text },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    // A zoom survives redraws until the axis changes its meaning.
    uirevision: xTitle,
    ...extra,
  }, CONFIG);
}

// Where a score axis ends, so that a few terrible trials do not flatten the rest.
export function worstWorthShowing(scores, sign) {
  const signed = Float64Array.from(scores, (score) => sign * score).sort();
  const [best, middle] = [signed.at(-1), signed[signed.length >> 1]];
  const reach = Math.max(best - middle, 0.05 * Math.abs(best));
  return sign * signed.find((score) => score >= middle - 5 * reach);
}

// Drawing slows with every marker, so older ones are thinned. Zooming in brings them back.
export function thinned(points) {
  if (points.length <= MAX_MARKERS) return points;
  const old = points.length - MAX_MARKERS / 3;
  const step = 2 ** Math.ceil(Math.log2((1.5 * old) / MAX_MARKERS));
  return points.filter((_, index) => index >= old || index % step === 0);
}

export function zoomedRange(element) {
  const axis = element.layout?.xaxis;
  return axis?.autorange === false ? axis.range : [-Infinity, Infinity];
}
