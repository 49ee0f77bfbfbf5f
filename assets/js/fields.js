// Leads to a form's fields: from a notice's button, from an address, and when one has a mistake.
import { whenUnanswered } from "./connection.js";
import { reveal } from "./tabs.js";

// The ids of the fields begin with `prefix`.
export function leadToFields(root, prefix) {
  root.addEventListener("click", ({ target }) => target.dataset.field && goTo(target.dataset.field, prefix));
}

function goTo(name, prefix) {
  const field = document.getElementById(`${prefix}-${name}`) ?? document.getElementById("preview");
  if (!field) return;
  reveal(field);
  (field.querySelector("select") ?? field).focus({ preventScroll: true });
}

export function mountFields(root, signal) {
  leadToFields(root, "field");
  // The fields for reading a file are hidden until it has been read.
  const wanted = new URLSearchParams(location.search).get("field");
  const whenChecked = new MutationObserver(() => [whenChecked.disconnect(), goTo(wanted, "field")]);
  if (wanted) whenChecked.observe(root.querySelector("#form-plan"), { childList: true });

  const unfold = ({ target }) => target.ariaInvalid === "true" && target.closest("details")?.setAttribute("open", "");
  const mistakes = new MutationObserver((changes) => changes.forEach(unfold));
  mistakes.observe(root, { subtree: true, attributeFilter: ["aria-invalid"] });

  const text = "The server did not answer. Press Start again when it is back; the form is kept.";
  const props = { className: "notice error", role: "alert", children: text };
  const children = { namespace: "dash_html_components", type: "Div", props };
  whenUnanswered("start.n_clicks", () => dash_clientside.set_props("start-problem", { children }), signal);
}
