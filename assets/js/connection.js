// Dash leaves a button spinning for ever when its request fails. Here it is told that there is nothing to update.
export function watchCallbacks() {
  const send = window.fetch;
  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return send(address, options);
    const response = await send(address, options).catch(() => null);
    // A proxy answers 502 to 504 for a server that is away.
    const isLost = !response || (response.status >= 502 && response.status <= 504);
    showConnection(!isLost);
    if (isLost || response.status !== 200) {
      dispatchEvent(new CustomEvent("unanswered", { detail: JSON.parse(options.body).changedPropIds }));
    }
    return isLost ? new Response(null, { status: 204 }) : response;
  };
}

// Calls `act` when a callback that `input`, such as "start.n_clicks", began has ended without an answer.
export function whenUnanswered(input, act, signal) {
  addEventListener("unanswered", ({ detail }) => detail.includes(input) && act(), { signal });
}

export function showConnection(isConnected) {
  document.getElementById("offline")?.toggleAttribute("hidden", isConnected);
}
