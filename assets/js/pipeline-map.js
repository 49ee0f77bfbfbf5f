// A click on the form's map of pipelines adds or strikes one. It shows at once; the server's checks follow.
export function mountPipelineMap(root) {
  root.querySelector("#pipeline-map").addEventListener("click", ({ target }) => {
    if (!target.dataset.pair) return;
    const isWanted = target.ariaPressed !== "true";
    target.ariaPressed = isWanted;
    dash_clientside.set_props("pipeline-click", { data: { pair: target.dataset.pair, isWanted } });
  });
}
