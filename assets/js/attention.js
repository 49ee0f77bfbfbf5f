// How a page that is not being looked at tells of its search: in the tab's title, and by a notification at the end.

// Returns the function to call with the search's state and its share done.
export function liveAttention(root) {
  const [name, button] = [root.querySelector("h1").textContent, root.querySelector("#notify")];
  const canNotify = window.Notification && Notification.permission !== "denied";
  let [isWanted, wasGoing] = [false, false];

  button.addEventListener("click", async () => {
    isWanted = !isWanted && (await Notification.requestPermission()) === "granted";
    button.ariaPressed = isWanted;
    button.textContent = isWanted ? "Will notify" : "Notify me";
  });

  return (state, done) => {
    const isGoing = ["queued", "running", "paused", "finishing"].includes(state);
    const progress = state === "running" ? `${Math.floor(100 * done)}%` : state[0].toUpperCase() + state.slice(1);
    document.title = `${isGoing || wasGoing ? `${progress} · ` : ""}${name} · BayesOptuna`;
    button.hidden = !isGoing || !canNotify;
    wasGoing ||= isGoing;
    if (isGoing || !isWanted) return;
    button.click();
    new Notification(name, { body: `${progress}.`, icon: "/assets/icon.svg", tag: location.pathname }).onclick = () =>
      focus();
  };
}
