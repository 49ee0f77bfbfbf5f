// Ways to do costly work no more often than it is worth.

// Runs `work` in the next frame, then rests as long as it took, so that a flood of trials cannot freeze the page.
export function eachFrame(work, signal) {
  let waiting = false;
  let restUntil = 0;
  return () => {
    if (waiting) return;
    waiting = true;
    const frame = () =>
      requestAnimationFrame(() => {
        waiting = false;
        if (signal.aborted) return;
        const started = performance.now();
        work();
        restUntil = 2 * performance.now() - started;
      });
    const rest = restUntil - performance.now();
    rest > 0 ? setTimeout(frame, rest) : frame();
  };
}

// Runs `work` at once, and then at most every `milliseconds`, never dropping the last call. Slow work runs less often,
// if it would take more than `share` of the time.
export function throttled(work, milliseconds, signal, share = 1) {
  let timer = null;
  let restUntil = 0;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      const started = performance.now();
      restUntil = started + milliseconds;
      if (!signal.aborted) work();
      restUntil = Math.max(restUntil, started + (performance.now() - started) / share);
    }, restUntil - performance.now());
  };
}

// Fires the Dash callback that reads `store` and fills `output`, throttled. It waits for the last answer, because
// Dash drops that when the callback fires again, and a slow server would then never be heard.
export function pulseOf(store, output, milliseconds, signal) {
  const send = () => {
    if (document.getElementById(output)?.dataset.dashIsLoading === "true") pulse();
    else dash_clientside.set_props(store, { data: performance.now() });
  };
  const pulse = throttled(send, milliseconds, signal);
  return pulse;
}

// Lets the browser paint, and handle clicks and arriving trials, between two charts.
export const breathe = () => new Promise((resume) => setTimeout(resume));
