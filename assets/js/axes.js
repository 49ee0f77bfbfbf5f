// A parameter as an axis.
import { asText } from "./charts.js";

// As the engine has it: each whole number owns the half step on either side.
function scaledEnds({ kind, low, high, log }) {
  const ends = kind === "int" ? [low - 0.5, high + 0.5] : [low, high];
  return log ? ends.map(Math.log10) : ends;
}

export function toUnit(spec, value) {
  const [from, to] = scaledEnds(spec);
  return ((spec.log ? Math.log10(value) : value) - from) / (to - from);
}

export function fromUnit(spec, unit) {
  const [from, to] = scaledEnds(spec);
  return spec.log ? 10 ** (from + unit * (to - from)) : from + unit * (to - from);
}

// A choice as Python writes it, which is how priors name it.
export function labelOf(choice) {
  if (Array.isArray(choice)) {
    return `[${choice.map((item) => (typeof item === "string" ? `'${item}'` : labelOf(item))).join(", ")}]`;
  }
  return new Map([[null, "None"], [true, "True"], [false, "False"]]).get(choice) ?? String(choice);
}

export function placeOf(spec, value) {
  return spec.kind === "categorical"
    ? spec.choices.findIndex((choice) => JSON.stringify(choice) === JSON.stringify(value))
    : value;
}

export function axisOf(spec) {
  if (spec.kind === "categorical") {
    const ticktext = spec.choices.map((choice) => asText(labelOf(choice)));
    return {
      type: "linear",
      range: [-0.5, ticktext.length - 0.5],
      tickvals: ticktext.map((_, place) => place),
      ticktext,
      automargin: true,
    };
  }
  const [from, to] = scaledEnds(spec);
  const decades = spec.log && to - from > 2.5
    ? { dtick: 1, tickformat: "", exponentformat: "power" }
    : { minorloglabels: "complete", tickformat: "~g", ...(spec.log && to - from > 0.8 && { dtick: "D2" }) };
  return { type: spec.log ? "log" : "linear", range: [from - 0.02 * (to - from), to + 0.02 * (to - from)], ...decades };
}
