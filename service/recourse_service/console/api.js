// Requests to the service. Paths are relative, so the console also works behind a path prefix.

import { h } from "./dom.js";
import { session } from "./session.js";
import { COMMA_IS_DECIMAL, plainly } from "./words.js";

const UNREACHABLE = "The service did not answer. Check your connection and try again.";
const MESSAGES = {
  401: "That key is not valid. Check it, or ask your administrator for a new one.",
  413: "This is too large to send. Split it into smaller parts.",
  500: "Something went wrong in the service. If it happens again, tell your administrator.",
  503: "The service cannot reach its records at the moment. Try again shortly.",
};

class Refusal extends Error {
  constructor(message, status, field) {
    super(message);
    Object.assign(this, { status, field });
  }
}

export async function request(path, { method, json, body, headers, key = session.key } = {}) {
  const response = await fetch(path, {
    method: method ?? (json || body ? "POST" : "GET"),
    body: json ? JSON.stringify(json) : body,
    headers: {
      Authorization: `Bearer ${key}`,
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
  }).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  if (response.ok) return response;
  const { status } = response;
  const problem = await response.json().catch(() => ({ detail: UNREACHABLE }));
  if (status === 401 && key === session.key) {
    session.end("Your key is no longer valid. Sign in with a new one.");
  }
  throw new Refusal(MESSAGES[status] ?? plainly(problem.detail), status, problem.field);
}

export const get = async (path, options) => (await request(path, options)).json();

export const post = (path, json, headers) => get(path, { json, headers });

export const decisionPath = (id, part = "") =>
  `v1/recommendations/${encodeURIComponent(id)}${part}`;

// A browser takes a reference of dots alone for a step in the path. The service trims the space.
export const personPath = (reference, part = "") =>
  `v1/subjects/${encodeURIComponent(reference.replace(/^\.+$/, " $&"))}${part}`;

export async function renewSession() {
  session.begin(session.key, await get("v1/deployment"));
}

export async function save(name, path, json) {
  const href = URL.createObjectURL(await (await request(path, { json })).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Save a sheet. The service writes them all, and keeps formulas as text. */
export function download(name, path, { json, query = [] } = {}) {
  // Where the comma is the decimal mark, Excel splits a line only at semicolons.
  const search = new URLSearchParams([...query, ["separator", COMMA_IS_DECIMAL ? ";" : ","]]);
  return save(name, `${path}?${search}`, json);
}

export const downloadRows = (name, headers, rows) =>
  download(name, "v1/sheets", { json: { headers, rows } });
