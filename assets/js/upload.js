// Sends a dropped or chosen file to the server as a stream, with progress.
import { element } from "./elements.js";

const LARGE_BYTES = 4e6;
const START_BYTES = 1e5;

async function firstLines(file) {
  const bytes = new Uint8Array(await file.slice(0, START_BYTES).arrayBuffer());
  return file.slice(0, bytes.lastIndexOf("\n".charCodeAt(0)) + 1);
}

export function mountUpload(root, signal) {
  dropZone(root, signal, async (file, put) => {
    // A large text file's first lines go ahead, so that its preview need not wait for the rest.
    const start = file.size > LARGE_BYTES && /\.(csv|tsv|txt)$/i.test(file.name) ? await firstLines(file) : null;
    const id = await put(`/api/tables?name=${encodeURIComponent(file.name)}${start ? "&start" : ""}`, start ?? file);
    dash_clientside.set_props("pick-table", { value: null });
    dash_clientside.set_props("chosen-table", { data: id });
    if (start) dash_clientside.set_props("upload-finished", { data: await put(`/api/tables/${id}`, file) });
  });
}

// `deliver` gets the file, and a function that sends content to an address and gives the server's id for it.
export function dropZone(root, signal, deliver) {
  const [zone, status] = [root.querySelector("#drop-zone"), root.querySelector("#upload-status")];
  const picker = element("input", { type: "file", accept: zone.dataset.accept, hidden: true });
  root.append(picker);
  let request = null;

  function say(text, failed = false) {
    status.textContent = text;
    status.className = failed ? "failed" : "";
  }

  // Unlike fetch, XMLHttpRequest reports an upload's progress.
  const put = (name, address, content) =>
    new Promise((resolve, reject) => {
      request?.abort();
      request = new XMLHttpRequest();
      request.open("PUT", address);
      request.responseType = "json";
      request.upload.onprogress = ({ loaded, total }) =>
        say(`Uploading ${name}: ${Math.floor((100 * loaded) / total)}%`);
      request.onerror = () =>
        reject(`${name} could not be sent; check that it is a file and that the server is running.`);
      request.onload = ({ target: { status, response } }) =>
        status === 200 ? resolve(response.id) : reject(response?.error ?? `The server refused ${name}.`);
      request.send(content);
    });

  async function send(file) {
    if (!file) return;
    const limit = Number(zone.dataset.maxBytes);
    if (file.size > limit) {
      return say(`${file.name} is ${(file.size / 1e9).toFixed(2)} GB; the limit is ${limit / 1e9} GB.`, true);
    }
    try {
      await deliver(file, (address, content) => put(file.name, address, content));
      say("");
    } catch (reason) {
      say(String(reason), true);
    }
  }

  zone.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    send(picker.files[0]);
    picker.value = "";
  });
  // Anywhere on the page will do: a near miss would otherwise open the file in place of the page.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type !== "drop" || root.hidden || !event.dataTransfer.files.length) return;
      zone.dispatchEvent(new CustomEvent("dropped", { bubbles: true }));
      send(event.dataTransfer.files[0]);
    }, { signal });
  }
  signal.addEventListener("abort", () => request?.abort());
}
