// Gives each tab of a page an address of its own, and brings what lies in a tab into view.
const tabNamed = (root, name) =>
  [...root.querySelectorAll("[role=tab]")].find((tab) => tab.textContent.toLowerCase() === name);

export const openTab = (root, name) => tabNamed(root, name)?.click();

export function reveal(target) {
  const panel = target.closest("[role=tabpanel]");
  if (panel) document.getElementById(panel.getAttribute("aria-labelledby")).click();
  target.closest("details")?.setAttribute("open", "");
  // A tab's content arrives bit by bit, so the target is kept in view until the person does something.
  const observer = new ResizeObserver(() => target.scrollIntoView({ block: "center" }));
  observer.observe(panel ?? target);
  const done = new AbortController();
  done.signal.addEventListener("abort", () => observer.disconnect());
  for (const type of ["pointerdown", "keydown", "wheel", "drop"]) {
    addEventListener(type, () => done.abort(), { signal: done.signal });
  }
}

export function followTabs(root) {
  const list = root.querySelector("[role=tablist]");
  const remember = () =>
    history.replaceState(history.state, "", `#${list.querySelector("[aria-selected=true]").textContent.toLowerCase()}`);
  new MutationObserver(remember).observe(list, { subtree: true, attributeFilter: ["aria-selected"] });
  root.addEventListener(
    "click",
    ({ target }) => target.dataset.opens && reveal(document.getElementById(target.dataset.opens)),
  );
  // An address may also name a part of a tab, such as #surrogate.
  const name = location.hash.slice(1);
  if (tabNamed(root, name)) openTab(root, name);
  else if (document.getElementById(name)) reveal(document.getElementById(name));
}
