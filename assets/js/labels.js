// What pipelines and parameters are called, from the table of model kinds that the server puts on the page.
let kinds = null;

// By name, each kind's `colour`, and the labels of its `models`.
export function modelKinds() {
  kinds ??= Object.entries(JSON.parse(document.querySelector("[data-kinds]").dataset.kinds)).map((
    [name, [colour, models]],
  ) => ({ name, colour, models }));
  return kinds;
}

const modelOf = (pipeline) => pipeline.split(" + ").at(-1).replace(/(Classifier|Regressor)$/, "");

export const kindOf = (pipeline) => modelKinds().find(({ models }) => modelOf(pipeline) in models);

export function pipelineLabel(pipeline) {
  const [model, step] = pipeline.split(" + ").reverse();
  return `${kindOf(pipeline)?.models[modelOf(pipeline)] ?? model}${step ? ` after ${step}` : ""}`;
}

// Among pipelines, a parameter's name begins with its model's.
export const shortName = (name, run) => (run.hasPipelines ? name.replace(/^[A-Z]\w*\./, "") : name);
