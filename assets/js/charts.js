// What all charts share: Plotly itself, the look, and how much of the data to show.
const MAX_MARKERS = 600;
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
const GLYPHS = { circle: "●", "circle-open": "○", "star": "★", x: "✕", "triangle-down": "▼", "triangle-up": "▲" };
const MARGIN = { l: 84, r: 12, t: 8, b: 42 };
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

// `notes` are further entries of the legend, each a glyph and a text.
export function draw(element, traces, { xTitle, yTitle, x = {}, y = {}, notes = [], ...extra }) {
  const [text, line] = [themeColour("dim"), themeColour("line")];
  const axis = (title) => ({
    title: { text: asText(title).replace(/ (?=\((higher|lower) is)/, "<br>"), standoff: 8, font: { size: 12 } },
    zeroline: false,
    gridcolor: line,
    linecolor: line,
  });
  Plotly.react(element, traces.map((trace) => ({ ...trace, name: trace.name && asText(trace.name) })), {
    xaxis: { ...axis(xTitle), showgrid: false, ...x },
    yaxis: { ...axis(yTitle), tickformat: ".4~g", hoverformat: ".4g", ...y },
    // The window may have changed while the chart was hidden.
    autosize: true,
    margin: { ...MARGIN },
    font: { family: themeColour("font"), size: 12, color: text },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    // A zoom survives redraws until the axis changes its meaning.
    uirevision: xTitle,
    ...extra,
  }, CONFIG);
  element.querySelector(".sketch")?.remove();
  showLegend(element.previousElementSibling, traces.filter((trace) => trace.name), notes);
}

// One that the server has described.
export function drawChart(element, { traces, across, up, axes: { x, y, height } }) {
  if (height) element.style.height = `${height}px`;
  draw(element, traces, { xTitle: across, yTitle: up, x, y: { tickformat: "", ...y }, ...(height && { height }) });
}

// Lays round markers over the chart until its next draw, in a hundredth of a draw's time.
// Returns false, and does nothing, if one of them lies outside the axes.
export function sketch(element, points) {
  const share = (value, { range: [from, to] }) => (value - from) / (to - from);
  const places = points.map(({ x, y }) => [share(x, element.layout.xaxis), share(y, element.layout.yaxis)]);
  if (!places.flat().every((place) => place >= 0 && place <= 1)) return false;
  const layer = element.querySelector(".sketch") ?? element.appendChild(document.createElement("div"));
  layer.className = "sketch";
  layer.style.inset = [MARGIN.t, MARGIN.r, MARGIN.b, MARGIN.l].map((size) => `${size}px`).join(" ");
  points.forEach(({ marker: { color, size, symbol } }, index) => {
    const [left, bottom] = places[index].map((place) => `${100 * place}%`);
    const style = { left, bottom, color, width: `${size}px`, background: symbol === "circle-open" ? "none" : color };
    Object.assign(layer.appendChild(document.createElement("i")).style, style);
  });
  return true;
}

// Plotly's own legend measures its text on every redraw, which doubles the time.
function showLegend(legend, traces, notes) {
  const glyphOf = ({ marker, line }) => (line ? (line.dash ? "╍" : "━") : GLYPHS[marker.symbol] ?? GLYPHS.circle);
  const entries = [
    ...traces.map((trace) => [trace.name, glyphOf(trace), (trace.line ?? trace.marker).color]),
    ...notes.map(([glyph, text]) => [text, glyph, ""]),
  ];
  if (legend.dataset.shown === String(entries)) return;
  legend.dataset.shown = entries;
  legend.replaceChildren(...entries.map(([name, glyph, colour]) => {
    const [entry, sample] = [document.createElement("span"), document.createElement("b")];
    sample.append(glyph);
    sample.style.color = colour;
    entry.append(sample, name);
    return entry;
  }));
}

// Where a score axis ends, so that a few terrible trials do not flatten the rest.
export function worstWorthShowing(scores, sign) {
  const signed = Float64Array.from(scores, (score) => sign * score).sort();
  const [best, middle] = [signed.at(-1), signed[signed.length >> 1]];
  const reach = Math.max(best - middle, 0.05 * Math.abs(best));
  return sign * signed.find((score) => score >= middle - 5 * reach);
}

// An axis from that point to the best score, widened to take in `alsoShown`.
export function scoreRange(scores, sign, alsoShown = []) {
  if (!scores.length) return {};
  const ends = [
    worstWorthShowing(scores, sign),
    scores.reduce((best, score) => (sign * score > sign * best ? score : best)),
    ...alsoShown,
  ];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const margin = 0.06 * (high - low || Math.abs(high) || 1);
  return { range: [low - margin, high + margin] };
}

// Drawing slows with every marker, so older ones are thinned. Zooming in brings them back.
export function thinned(points, hasEnded) {
  if (points.length <= MAX_MARKERS) return points;
  const old = points.length - (hasEnded ? 0 : MAX_MARKERS / 3);
  const step = 2 ** Math.ceil(Math.log2((1.5 * old) / MAX_MARKERS));
  return points.filter((_, index) => index >= old || index % step === 0);
}

export function zoomedRange(element) {
  const axis = element.layout?.xaxis;
  return axis?.autorange === false ? axis.range : [-Infinity, Infinity];
}
