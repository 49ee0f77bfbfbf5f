// A run's events, added up as the charts need them.
export class RunState {
  plan = null;
  state = "queued";
  untuned = null;
  trials = [];
  improvements = [];
  bestSingle = null;
  budget = null;
  // The search's clock, and how far a long fit has come.
  elapsed = 0;
  fit = null;
  outerFold = null;
  space = [];
  hasPipelines = false;
  widenings = [];
  // By id. A rejected one has no `start` until someone overrules that.
  priors = new Map();
  requested = new Set();

  get sign() {
    return this.plan.direction === "maximize" ? 1 : -1;
  }

  get best() {
    return this.improvements.at(-1);
  }

  get hasEnded() {
    return !["queued", "running", "paused", "finishing"].includes(this.state);
  }

  apply({ kind, data }) {
    if (kind === "plan") [this.plan, this.budget, this.space] = [data, data.config, data.config.space];
    if (kind === "shortlist") this.hasPipelines = true;
    if (kind === "widening") [this.widenings, this.space] = [[...this.widenings, data.at_trial], data.space];
    if (kind === "state") [this.state, this.fit] = [data.state, null];
    if (["state", "outer_fold"].includes(kind)) this.outerFold = kind === "state" ? null : data;
    if (kind === "progress") [this.elapsed, this.fit] = [data.elapsed, data];
    if (kind === "references" && data.untuned.length) this.untuned = mean(data.untuned);
    if (kind === "trial") this.#add(data);
    if (kind === "steer") this.#steer(data);
  }

  #steer({ action, at_trial: at, author }) {
    if (action.kind === "budget") this.budget = action;
    if (action.kind === "try") this.requested.add(at);
    if (action.kind === "overrule") this.priors.get(action.id).start = at;
    if (action.kind === "withdraw") this.priors.get(action.id).end = at;
    if (action.kind === "prior") {
      const start = action.verdict.outcome !== "rejected" || action.prior.force ? at : null;
      this.priors.set(action.id, { ...action, number: this.priors.size + 1, author, start, end: null });
    }
  }

  #add(trial) {
    this.trials.push(trial);
    [this.elapsed, this.fit] = [trial.elapsed, null];
    if (trial.state !== "complete") return;
    const beats = (other) => !other || this.#reward(trial) > this.#reward(other);
    if (beats(this.best)) this.improvements.push(trial);
    if (!isEnsemble(trial) && beats(this.bestSingle)) this.bestSingle = trial;
  }

  // A search of all models ranks its trials by a smoother score than the one that it reports.
  #reward(trial) {
    return this.sign * (trial.guide_scores?.length ? mean(trial.guide_scores) : trial.score);
  }
}

export const isEnsemble = (trial) => Boolean(trial.members?.length);

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
