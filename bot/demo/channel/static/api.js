// The page's calls to the demo's server.

const SILENT = "The demo is not answering. Check that it is still running, then try again.";
const POLL_TIMEOUT_MS = 10000;

function call(path, options) {
  return fetch(`/demo/${path}`, options).catch(() => Promise.reject(new Error(SILENT)));
}

async function read(response) {
  const body = await response.json().catch(() => null);
  if (!response.ok) throw new Error(body?.detail ?? `The demo answered ${response.status}.`);
  if (body === null) throw new Error(SILENT);
  return body;
}

export async function get(path) {
  return read(await call(path));
}

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return read(await call(path, { method: "POST", headers, body: JSON.stringify(body) }));
}

let tag = "";

/** Every message, or null if nothing has changed since the last call. */
export async function changedMessages() {
  const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
  const response = await call("messages", { cache: "no-store", headers: { "If-None-Match": tag }, signal });
  if (response.status === 304) return null;
  const messages = await read(response);
  tag = response.headers.get("ETag");
  return messages;
}
