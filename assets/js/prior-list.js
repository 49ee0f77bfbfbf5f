// The priors of a run, newest first. Rows are changed in place, so that a button keeps its focus.
import { element } from "./elements.js";

const SHOWN_TRIALS = 12;

export function showPriors(list, priors, run) {
  for (const prior of priors) {
    const row = [...list.children].find((shown) => shown.dataset.id === prior.id) ?? newRow(list, prior);
    const [title, details, button] = [".title", ".dim", "button"].map((part) => row.querySelector(part));
    const isRejected = prior.verdict.outcome === "rejected" && prior.start == null;
    const who = prior.isPending ? "Your prior" : `Prior ${prior.number}, by ${prior.author || "the settings"}`;
    const texts = [
      `${who}: ${summary(prior.prior)}. `,
      `${standing(prior, isRejected, run)} ${drawn(prior, run)}`,
      isRejected ? "Use it anyway" : "Withdraw",
    ];
    [title, details, button].forEach((part, place) =>
      part.textContent === texts[place] || (part.textContent = texts[place])
    );
    row.className = `notice with-button prior${isRejected ? " error" : ""}`;
    button.value = isRejected ? "overrule" : "withdraw";
    button.hidden = prior.end != null;
  }
}

function newRow(list, { id }) {
  const onclick = ({ target }) =>
    dash_clientside.set_props("prior-answer", { data: { action: target.value, id, at: Date.now() } });
  const text = element("div", {}, element("strong", { className: "title" }), element("span", { className: "dim" }));
  const row = element("li", {}, text, element("button", { className: "link-button small members-only", onclick }));
  row.dataset.id = id;
  list.prepend(row);
  return row;
}

function summary({ center, width }) {
  const part = ([name, value]) => {
    if (name in width) return `${name} near ${Number(value.toPrecision(4))}`;
    return `${name} ${
      typeof value === "string"
        ? value
        : Object.entries(value).map(([choice, weight]) => `${choice} ×${weight}`).join(" or ")
    }`;
  };
  return Object.entries(center).map(part).join(", ");
}

function standing({ verdict, start, end, beta }, isRejected, run) {
  if (isRejected) return `Rejected. ${verdict.reason}`;
  if (end != null) return `Withdrawn at trial ${end}.`;
  const how = {
    accepted: "Accepted.",
    rejected: "Used despite the safeguard.",
    unjudged: `Accepted. ${verdict.reason}`,
  }[verdict.outcome];
  if (start == null) return how;
  // The power to which the prior is raised, which counts as all of its influence while it is 1 or more.
  const influence = Math.min(1, beta / (1 + Math.max(0, run.trials.length - start)));
  const waits = run.hasEnded && start >= run.trials.length ? " It takes effect with more trials." : "";
  return `${how} From trial ${start}, with ${Math.round(100 * influence)}% of its influence left.${waits}`;
}

function drawn({ number }, run) {
  const numbers = run.trials.filter((trial) => trial.prior === number).map((trial) => trial.number);
  const more = numbers.length > SHOWN_TRIALS ? ` and ${numbers.length - SHOWN_TRIALS} more` : "";
  return numbers.length
    ? `It drew trial${numbers.length > 1 ? "s" : ""} ${numbers.slice(0, SHOWN_TRIALS).join(", ")}${more}.`
    : "";
}
