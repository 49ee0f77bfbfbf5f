// A run's events, added up as the charts need them.
export class RunState {
  plan = null;
  state = "queued";
  untuned = null;
  trials = [];
  improvements = [];

  get sign() {
    return this.plan.direction === "maximize" ? 1 : -1;
  }

  get best() {
    return this.improvements.at(-1);
  }

  get hasEnded() {
    return !["queued", "running", "finishing"].includes(this.state);
  }

  apply({ kind, data }) {
    if (kind === "plan") this.plan = data;
    if (kind === "state") this.state = data.state;
    if (kind === "references" && data.untuned.length) this.untuned = mean(data.untuned);
    if (kind === "trial") this.#add(data);
  }

  #add(trial) {
    this.trials.push(trial);
    if (trial.state === "complete" && (!this.best || this.sign * trial.score > this.sign * this.best.score)) {
      this.improvements.push(trial);
    }
  }
}

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
