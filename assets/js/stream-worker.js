// Holds the browser's one connection to the server and passes its events to every tab.
// A browser allows only six connections to a host, so a stream for each tab would hang the seventh.
const tabs = new BroadcastChannel("bayesoptuna");

function connect() {
  const source = new EventSource("/api/stream");
  source.addEventListener("ready", () => tabs.postMessage({ connected: true }));
  source.onmessage = (message) => tabs.postMessage({ events: JSON.parse(message.data) });
  source.onerror = () => {
    tabs.postMessage({ connected: false });
    // EventSource tries again by itself unless the server refused it.
    if (source.readyState === EventSource.CLOSED) setTimeout(connect, 3000);
  };
}

connect();
