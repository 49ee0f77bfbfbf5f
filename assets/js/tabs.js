// Gives each tab of a page an address of its own.
const tabNamed = (root, name) =>
  [...root.querySelectorAll("[role=tab]")].find((tab) => tab.textContent.toLowerCase() === name);

export const openTab = (root, name) => tabNamed(root, name)?.click();

export function followTabs(root) {
  const list = root.querySelector("[role=tablist]");
  const remember = () =>
    history.replaceState(history.state, "", `#${list.querySelector("[aria-selected=true]").textContent.toLowerCase()}`);
  new MutationObserver(remember).observe(list, { subtree: true, attributeFilter: ["aria-selected"] });
  if (!tabNamed(root, location.hash.slice(1))) return;
  openTab(root, location.hash.slice(1));
  list.scrollIntoView();
}
