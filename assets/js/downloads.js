// Has the server build each file that is asked for, and saves it. They take turns, since Dash ends a job when its
// callback is fired again.
import { whenUnanswered } from "./connection.js";
import { element } from "./elements.js";

export function liveDownloads(root, signal) {
  const status = root.querySelector("#download-status");
  const waiting = [];
  const ask = () =>
    dash_clientside.set_props(status.dataset.wanted, { data: { ...waiting[0].wanted, at: Date.now() } });

  function finish({ address, problem }) {
    const { line } = waiting.shift();
    line.remove();
    if (address) element("a", { href: address, download: "" }).click();
    else status.append(closable(problem));
    if (waiting.length) ask();
  }

  // The menu's items lie outside `root`.
  document.addEventListener("click", ({ target }) => {
    const { download: kind, name } = target.closest("[data-download]")?.dataset ?? {};
    if (!kind) return;
    const wanted = { kind, rows: !dash_component_api.getLayout(status.dataset.bare).props.checked };
    if (waiting.some((each) => each.wanted.kind === kind && each.wanted.rows === wanted.rows)) return;
    const line = status.appendChild(element("p", { className: "notice" }, `${name}: preparing…`));
    if (waiting.push({ wanted, name, line }) === 1) ask();
  }, { signal });
  addEventListener("download-built", ({ detail }) => detail.kind === waiting[0]?.wanted.kind && finish(detail), {
    signal,
  });
  const giveUp = () => finish({ problem: `${waiting[0].name}: the server did not answer. Ask for it again.` });
  whenUnanswered(`${status.dataset.wanted}.data`, giveUp, signal);
}

function closable(problem) {
  const close = element(
    "button",
    { className: "link-button small", onclick: () => close.parentElement.remove() },
    "Close",
  );
  return element("div", { className: "notice error with-button" }, element("span", { role: "alert" }, problem), close);
}
