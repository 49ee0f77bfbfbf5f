// A run's events, added up as the charts need them. Scores are as they are shown: an error is positive, and a pruned
// trial has an estimate of its full score.
const MOST_POINTS = 600;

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
  // The points that people asked for, by the trial that is to try each.
  requested = new Map();
  // By trial number, the learning curves of the trials that are running.
  curves = new Map();
  stopped = new Set();
  front = [];
  // How many points a study has handed out.
  asked = 0;

  // `style` has the name of the score, and the sign by which it is multiplied to be shown.
  constructor(style) {
    [this.scoreName, this.shownSign] = [style.score, Number(style.sign)];
  }

  // 1 if a higher score, as shown, is better, and otherwise -1.
  get sign() {
    return this.shownSign * (this.plan.direction === "maximize" ? 1 : -1);
  }

  get best() {
    return this.improvements.at(-1);
  }

  get waiting() {
    return Math.max(0, this.asked - this.trials.length);
  }

  get hasEnded() {
    return !["queued", "running", "paused", "finishing"].includes(this.state);
  }

  // What the Pareto front is about: each objective's name, sign and value for a trial.
  get objectives() {
    if (this.plan.data) {
      return [
        { name: this.scoreName, sign: this.sign, of: (trial) => trial.score },
        { name: "Estimated µs to predict a row", sign: -1, of: (trial) => trial.prediction_time, isLog: true },
      ];
    }
    return Object.entries(this.plan.objectives ?? {}).map(([name, direction]) => (
      { name, sign: direction === "maximize" ? 1 : -1, of: (trial) => trial.values[name] }
    ));
  }

  wasAskedFor({ id, number, params, proposed }) {
    const wanted = this.requested.get(id ?? number)?.params;
    const has = (found) => Object.entries(wanted).every(([name, value]) => String(found?.[name]) === String(value));
    return Boolean(wanted) && (has(params) || has(proposed));
  }

  apply({ kind, data }) {
    if (kind === "plan") [this.plan, this.budget, this.space] = [data, data.config, data.config.space];
    if (kind === "shortlist") this.hasPipelines = true;
    if (kind === "widening") this.space = data.space;
    if (kind === "widening" && data.added.length) this.widenings.push(data.at_trial);
    if (kind === "asked") this.asked += 1;
    if (kind === "curve") this.#extend(data);
    if (kind === "state") [this.state, this.fit] = [data.state, null];
    if (kind === "state" && this.hasEnded) this.curves.clear();
    if (["state", "outer_fold"].includes(kind)) this.outerFold = kind === "state" ? null : data;
    if (kind === "progress") [this.elapsed, this.fit] = [data.elapsed, data];
    if (kind === "references" && data.untuned.length) this.untuned = this.shownSign * mean(data.untuned);
    if (kind === "trial") this.#add(data);
    if (kind === "steer") this.#steer(data);
  }

  #extend({ trial, points }) {
    if (trial < this.trials.length || !points.length) return;
    // A trial that was interrupted begins again.
    const earlier = (this.curves.get(trial) ?? []).filter(([step]) => step < points[0][0]);
    const kept = earlier.length > MOST_POINTS ? earlier.filter((_, place) => place % 2 === 0) : earlier;
    this.curves.set(trial, kept.concat(points));
  }

  #addToFront(trial) {
    const objectives = this.objectives;
    if (objectives.length < 2 || objectives.some(({ of }) => typeof of(trial) !== "number")) return;
    const isAtLeast = (one, other) => objectives.every(({ sign, of }) => sign * of(one) >= sign * of(other));
    if (this.front.some((other) => isAtLeast(other, trial))) return;
    this.front = [...this.front.filter((other) => !isAtLeast(trial, other)), trial];
  }

  #steer({ action, at_trial: at, author }) {
    if (action.kind === "budget") this.budget = action;
    if (action.kind === "try") this.requested.set(at, { params: action.params, author });
    if (action.kind === "stop_trial") this.stopped.add(action.number);
    if (action.kind === "overrule") this.priors.get(action.id).start = at;
    if (action.kind === "withdraw") this.priors.get(action.id).end = at;
    if (action.kind === "prior") {
      const start = action.verdict.outcome !== "rejected" || action.prior.force ? at : null;
      this.priors.set(action.id, { ...action, number: this.priors.size + 1, author, start, end: null });
    }
  }

  #add(recorded) {
    const shown = (score) => (score === null ? null : this.shownSign * score);
    const trial = { ...recorded, score: shown(recorded.score), fold_scores: recorded.fold_scores.map(shown) };
    this.trials.push(trial);
    [this.elapsed, this.fit] = [trial.elapsed, null];
    this.curves.delete(trial.number);
    if (trial.state === "pruned" && trial.score !== null) this.#estimate(trial);
    if (trial.state !== "complete") return;
    this.#addToFront(trial);
    const beats = (other) => !other || this.#reward(trial) > this.#reward(other);
    if (beats(this.best)) this.improvements.push(trial);
    if (!isEnsemble(trial) && beats(this.bestSingle)) this.bestSingle = trial;
  }

  // The best's score so far, plus the pruned trial's gap to it on the same folds or at the same step. It is capped
  // when it is read, since a later best may have a worse score.
  #estimate(trial) {
    const [best, { score, curve, fold_scores: folds }] = [this.bestSingle, trial];
    const bestThen = curve?.length
      ? best?.curve.findLast(([step]) => step <= curve.at(-1)[0])?.[1]
      : best && mean(best.fold_scores.slice(0, folds.length));
    const estimate = Number.isFinite(bestThen) ? this.#worse(best.score, best.score + score - bestThen) : score;
    Object.defineProperty(trial, "score", { get: () => this.#worse(estimate, this.best?.score ?? estimate) });
  }

  #worse(one, other) {
    return this.sign * one < this.sign * other ? one : other;
  }

  // A search of all models ranks its trials by a smoother score than the one that it reports.
  #reward(trial) {
    return trial.guide_scores?.length ? mean(trial.guide_scores) : this.sign * trial.score;
  }
}

export const isEnsemble = (trial) => Boolean(trial.members?.length);

export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
