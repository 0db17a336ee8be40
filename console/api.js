// Calls the server's public HTTP API, with the user's token.

import { browserStore, tabStore } from "./storage.js";

// A read that takes longer than this is taken as a lost connection. Other calls may load weights or pass over rows.
const kReadTimeoutMs = 15_000;
const kCallTimeoutMs = 180_000;

// An error's `metadata.advice` names the API's fields. These reasons get the console's own advice in its place.
const kAdvice = {
  ETAG_MISMATCH: "",
  NO_EARLIER_RELEASE: "choose a release on the timeline",
  NO_FEEDBACK: "",
  NO_KEPT_TEXTS: "",
  NO_LIVE_UPDATE: "release an update first, or roll back",
  NEEDS_TEXT_PAIR: "fill in the second text",
  NOT_FIXABLE: "force its answer with an override",
  UNKNOWN_ID: "",
  UNKNOWN_RELEASE: "",
};

// `code` is the HTTP status, or 0 if no answer came.
export class ApiError extends Error {
  constructor({ code, message, reason = "", metadata: { advice } = {} }) {
    const replaces = reason in kAdvice && advice && message.endsWith(advice);
    const cause = replaces && message.slice(0, -advice.length).replace(/[.;,:] $/, "");
    super(replaces ? [cause, kAdvice[reason]].filter(Boolean).join("; ") : message);
    Object.assign(this, { code, reason });
  }

  // Whether a write may have taken effect all the same.
  get isInDoubt() {
    return [0, 499, 502, 503, 504].includes(this.code);
  }
}

export const hasToken = () => tabStore.get("token") !== undefined;
export const setToken = (token) => tabStore.set("token", token);

// Who the history names, on a server that has no tokens to tell it.
export const callerName = () => browserStore.get("caller") ?? "";
export const setCallerName = (name) => browserStore.set("caller", name || undefined);

// Unlike crypto.randomUUID, this also works on a page that is served without TLS.
export const newRequestId = () =>
  [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(36)).join("");

async function send(method, path, { query, body }) {
  const headers = {};
  if (hasToken()) headers.Authorization = `Bearer ${tabStore.get("token")}`;
  else if (callerName()) headers["Noflip-Caller"] = encodeURIComponent(callerName());
  if (body) headers["Content-Type"] = "application/json";
  const signal = AbortSignal.timeout(method === "GET" ? kReadTimeoutMs : kCallTimeoutMs);
  const url = `v1/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  let response, text;
  try {
    response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError({ code: 0, message: "the server did not answer" });
  }
  let reply;
  try {
    reply = JSON.parse(text);
  } catch {
    // A proxy may answer in the server's place, with a page of its own.
  }
  if (response.ok && reply) return reply;
  throw new ApiError({
    message: `the server's address answered with HTTP ${response.status}`,
    ...reply?.error,
    code: response.status,
  });
}

export const modelPath = (name) => `models/${encodeURIComponent(name)}`;
export const get = (path, query) => send("GET", path, { query });
export const remove = (path, query) => send("DELETE", path, { query });
export const post = (path, body) => send("POST", path, { body });

// Calls a method of a model, such as "retune".
export const call = (model, method, body) => post(`${modelPath(model)}:${method}`, body);

// Returns `field` of every page of a list.
export async function list(path, field, query = {}) {
  const items = [];
  let page_token = "";
  do {
    const page = await get(path, { ...query, page_size: 1000, page_token });
    items.push(...page[field]);
    page_token = page.next_page_token;
  } while (page_token);
  return items;
}
