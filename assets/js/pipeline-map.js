// A click on the form's map of pipelines adds or strikes one. It shows at once; the server's checks follow.
export function mountPipelineMap(root) {
  const map = root.querySelector("#pipeline-map");
  // Through Dash, or React would not know to change it back when the next map differs.
  const mark = ({ id }, isWanted) => dash_clientside.set_props(id, { "aria-pressed": String(isWanted) });
  map.addEventListener("click", ({ target }) => {
    if (!target.dataset.pair) return;
    const isWanted = target.ariaPressed !== "true";
    mark(target, isWanted);
    dash_clientside.set_props("pipeline-click", { data: { pair: target.dataset.pair, isWanted } });
  });
  root.querySelector("#clear-pipelines").addEventListener("click", () => {
    map.querySelectorAll("[aria-pressed=true]").forEach((cell) => mark(cell, false));
    dash_clientside.set_props("pipeline-click", { data: { pair: null, isWanted: false, at: Date.now() } });
  });
}
