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

// Runs `work` at once, and then at most every `milliseconds`, never dropping the last call.
export function throttled(work, milliseconds, signal) {
  let timer = null;
  let lastRun = -Infinity;
  return () => {
    timer ??= setTimeout(() => {
      timer = null;
      lastRun = performance.now();
      if (!signal.aborted) work();
    }, lastRun + milliseconds - performance.now());
  };
}
