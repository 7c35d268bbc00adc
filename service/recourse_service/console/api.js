// Requests to the service. Paths are relative, so the console also works behind a path prefix.

import { h } from "./dom.js";
import { session } from "./session.js";

const UNREACHABLE = "The service did not answer. Check your connection and try again.";
const MESSAGES = {
  401: "That key is not valid. Check it, or ask your administrator for a new one.",
  403: "Your key does not allow this.",
  413: "This is too large to send. Split it into smaller parts.",
  500: "Something went wrong in the service. If it happens again, tell your administrator.",
  503: "The service cannot reach its records at the moment. Try again shortly.",
};

export class Refusal extends Error {
  constructor(message, status, field) {
    super(message);
    Object.assign(this, { status, field });
  }
}

export async function request(path, { json, body, headers, key = session.key } = {}) {
  const response = await fetch(path, {
    method: json || body ? "POST" : "GET",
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
  throw new Refusal(MESSAGES[status] ?? problem.detail, status, problem.field);
}

export const get = async (path, options) => (await request(path, options)).json();

export const post = (path, json, headers) => get(path, { json, headers });

export const decisionPath = (id, part = "") =>
  `v1/recommendations/${encodeURIComponent(id)}${part}`;

/** Save a sheet. The service writes them all, and keeps formulas as text. */
export async function download(name, path, json) {
  const href = URL.createObjectURL(await (await request(path, { json })).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
