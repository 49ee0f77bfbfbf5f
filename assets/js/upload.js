// Sends a dropped or chosen file to the server as a stream, with progress.
export function mountUpload(root, signal) {
  const [zone, status] = [root.querySelector("#drop-zone"), root.querySelector("#upload-status")];
  const picker = Object.assign(document.createElement("input"), { type: "file", accept: zone.dataset.accept, hidden: true });
  root.append(picker);
  let request = null;

  function say(text, failed = false) {
    status.textContent = text;
    status.className = failed ? "failed" : "";
  }

  function send(file) {
    if (!file) return;
    const limit = Number(root.dataset.maxBytes);
    if (file.size > limit) return say(`${file.name} is ${(file.size / 1e9).toFixed(2)} GB; the limit is ${limit / 1e9} GB.`, true);
    request?.abort();
    // Unlike fetch, XMLHttpRequest reports an upload's progress.
    request = new XMLHttpRequest();
    request.open("PUT", `/api/tables?name=${encodeURIComponent(file.name)}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => say(`Uploading ${file.name}: ${Math.floor((100 * loaded) / total)}%`);
    request.onerror = () => say(`${file.name} could not be sent; check that it is a file and that the server is running.`, true);
    request.onload = () => {
      if (request.status !== 200) return say(request.response?.error ?? `The server refused ${file.name}.`, true);
      say("");
      dash_clientside.set_props("pick-table", { value: null });
      dash_clientside.set_props("chosen-table", { data: request.response.id });
    };
    request.send(file);
  }

  zone.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    send(picker.files[0]);
    picker.value = "";
  });
  // Anywhere on the page will do: a near miss would otherwise open the file in place of the form.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") send(event.dataTransfer.files[0]);
    }, { signal });
  }
  signal.addEventListener("abort", () => request?.abort());
}
