// Talking to the station. The token stays in this tab, and is never a cookie.

let station = null; // the last reply of /api/station
const UNREACHABLE = "The station does not answer. Check that hsface serve is still running, and try again.";

const authorization = () => `Bearer ${sessionStorage.getItem("token") ?? ""}`;

function failure(status, reply) {
  if (status === 401) signOut();
  const message = reply?.detail ?? `The station answered with error ${status}. Try again.`;
  return Object.assign(new Error(message), { status });
}

async function request(path, change, signal) {
  const options = { headers: { Authorization: authorization() }, signal };
  if (change) {
    Object.assign(options, { method: "POST", body: JSON.stringify(change) });
    options.headers["Content-Type"] = "application/json";
  }
  const response = await fetch(`api/${path}`, options).catch(() => Promise.reject(new Error(UNREACHABLE)));
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  return response;
}

const api = async (path, change, signal) => (await request(path, change, signal)).json();

/** A path with the fields that have a value as its query. */
const withQuery = (path, fields) =>
  `${path}?${new URLSearchParams(Object.entries(fields).filter(([, value]) => value))}`;

/** For one kind of request: each `next()` aborts the one before, so only the latest reply is ever shown. */
function latestOnly() {
  let controller = null;
  return {
    next() {
      controller?.abort();
      return (controller = new AbortController()).signal;
    },
    abort: () => controller?.abort(),
  };
}

/** A portrait as a data URI, which unlike a blob's address is freed with its image. Null if there is none. */
async function fetchPortrait(capture) {
  try {
    const bytes = new Uint8Array(await (await request(`portraits/${capture}`)).arrayBuffer());
    return `data:image/jpeg;base64,${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}`;
  } catch {
    return null;
  }
}

/** Send files, each a {file, name}, with progress shown in `status`. Unlike fetch, XMLHttpRequest reports it. */
function upload(path, files, fields, { status = el("div"), working, signal, cancel }) {
  const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
  const { files: maxFiles, upload_bytes: maxBytes } = station.limits;
  if (files.length > maxFiles || bytes > maxBytes) {
    const sizes = `${plural(files.length, "file")} of ${megabytes(bytes)} in all`;
    const limit = `${plural(maxFiles, "file")} and ${megabytes(maxBytes)}`;
    return Promise.reject(new Error(`You chose ${sizes}, and the limit is ${limit}. Choose fewer captures at a time.`));
  }
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value != null) form.append(name, value);
  for (const { file, name } of files) form.append("files", file, name);
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", `api/${path}`);
    sending.setRequestHeader("Authorization", authorization());
    sending.responseType = "json";
    signal?.throwIfAborted();
    const button = cancel && el("div", el("button", { onclick: cancel }, "Cancel"));
    fill(status, progress(`Sending ${plural(files.length, "file")}, ${megabytes(bytes)}…`, 0), button);
    const bar = status.querySelector("progress");
    sending.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
    sending.upload.onload = () => status.firstChild?.replaceWith(progress(working));
    sending.onload = () =>
      sending.status === 200 ? resolve(sending.response) : reject(failure(sending.status, sending.response));
    sending.onerror = () => reject(new Error(`${UNREACHABLE} If the files have changed, choose them again.`));
    signal?.addEventListener("abort", () => {
      sending.abort();
      reject(signal.reason);
    });
    sending.send(form);
  });
}

/** The files of one capture among those that were sent. */
const filesOf = (result, sent) => result.view?.files.map((index) => sent[index]) ?? sent;

/** A note of the files that were sent and belong to no result, such as notes and previews. */
function leftOutNote(results, sent) {
  const used = new Set(results.flatMap((result) => filesOf(result, sent)));
  const names = sent.filter((file) => !used.has(file)).map(({ name }) => name);
  const listed = names.slice(0, 8).join(", ") + (names.length > 8 ? `, and ${names.length - 8} more` : "");
  return names.length > 0 && note("neutral", `Left out, as notes, previews, references or other products: ${listed}`);
}

/** The new result for the same capture, since a folder of bands may hold other captures too. */
const sameCapture = (results, earlier) => results.find(({ path }) => path === earlier.path) ?? results[0];
