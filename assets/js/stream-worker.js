// Holds the browser's one connection to the server and passes its events to every tab.
// A browser allows only six connections to a host, so a stream for each tab would hang the seventh.
const tabs = new BroadcastChannel("bayesoptuna");
// The server sends something every five seconds. A cut cable, unlike a closed server, brings no error.
const SILENCE_MILLISECONDS = 13_000;
let [source, timer] = [null, null];

function connectIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(() => [tabs.postMessage({ connected: false }), connect()], milliseconds);
}

function connect() {
  source?.close();
  source = new EventSource("/api/stream");
  connectIn(SILENCE_MILLISECONDS);
  for (const type of ["ready", "beat", "message"]) source.addEventListener(type, () => connectIn(SILENCE_MILLISECONDS));
  source.addEventListener("ready", () => tabs.postMessage({ connected: true }));
  source.onmessage = (message) => tabs.postMessage({ events: JSON.parse(message.data) });
  source.onerror = () => {
    // EventSource tries again by itself unless the server refused it.
    const wasRefused = source.readyState === EventSource.CLOSED;
    tabs.postMessage({ connected: false, wasRefused });
    if (wasRefused) connectIn(2000);
  };
}

connect();
