// The points that people asked for, newest first, and what became of each.
import { element } from "./elements.js";
import { pipelineLabel } from "./labels.js";
import { settings } from "./trial-table.js";

export function showPoints(list, run) {
  const rows = [...run.requested].reverse().map(([at, { params, author }]) => {
    const pipeline = run.hasPipelines ? `${pipelineLabel(params.pipeline)}, ` : "";
    const title = element("strong", {}, `${author || "The settings"} asked for ${pipeline}${settings(params, run)}. `);
    return element("li", { className: "notice" }, title, element("span", { className: "dim" }, outcome(at, run)));
  });
  list.replaceChildren(...rows);
}

function outcome(at, run) {
  const trial = run.trials.find(({ id, number }) => (id ?? number) === at);
  if (!trial) return run.hasEnded ? "It waits until the search is given more trials." : `It will be trial ${at}.`;
  if (!run.wasAskedFor(trial)) return "It had been tried by then.";
  const score = dashAgGridFunctions.formatNumber(trial.score);
  return `Trial ${trial.number} ${
    { complete: `scored ${score}`, pruned: "was pruned", failed: "failed" }[trial.state]
  }.`;
}
