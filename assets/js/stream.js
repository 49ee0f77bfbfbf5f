// A tab's side of the event stream.
import { showConnection } from "./connection.js";

const tabs = new BroadcastChannel("bayesoptuna");
export const worker = new (window.SharedWorker ?? Worker)(new URL("stream-worker.js", import.meta.url));

tabs.addEventListener("message", ({ data }) => {
  if ("connected" in data) showConnection(data.connected);
  if (data.wasRefused) fetchJson("/api/runs?after=9007199254740991");
});

export function listen({ onEvents, onConnect }, signal) {
  tabs.addEventListener(
    "message",
    ({ data }) => (data.events ? onEvents(data.events) : data.connected && onConnect()),
    { signal },
  );
}

// Gives `onEvents` each of a run's events exactly once and in order: first the stored ones, then the live ones.
export function followRun(runId, onEvents, signal) {
  let cursor = 0;
  let queue = Promise.resolve();

  function deliver(events) {
    const fresh = events.filter((event) => event.run === runId && event.id > cursor);
    if (!fresh.length || signal.aborted) return;
    cursor = fresh.at(-1).id;
    onEvents(fresh);
  }

  async function catchUp() {
    while (!signal.aborted) {
      const events = await fetchJson(`/api/runs/${runId}/events?after=${cursor}`);
      if (events) return deliver(events);
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }

  const inTurn = (step) => (queue = queue.then(step));
  listen({ onEvents: (events) => inTurn(() => deliver(events)), onConnect: () => inTurn(catchUp) }, signal);
  inTurn(catchUp);
}

// Null if the server cannot be reached, or refuses. A login that has ended leads to the login page.
export async function fetchJson(address, signal) {
  const response = await fetch(address, { signal }).catch(() => null);
  if (response?.status === 401) location.reload();
  return response?.ok ? response.json().catch(() => null) : null;
}
