// A click on the form's map of pipelines adds or strikes one. It shows at once; the server's checks follow.
export function mountPipelineMap(root) {
  root.querySelector("#pipeline-map").addEventListener("click", ({ target }) => {
    if (!target.dataset.pair) return;
    const isWanted = target.ariaPressed !== "true";
    // Through Dash, or React would not know to change it back when the next map differs.
    dash_clientside.set_props(target.id, { "aria-pressed": String(isWanted) });
    dash_clientside.set_props("pipeline-click", { data: { pair: target.dataset.pair, isWanted } });
  });
}
