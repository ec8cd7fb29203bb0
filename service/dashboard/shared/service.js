// Requests to the service. Paths are relative to its root, which a proxy may put under a prefix.

import { sentence } from "./page.js";

const ROOT = new URL("..", import.meta.url);
const KEY = "angerline-key";
const TIMEOUT_S = 15;
const UNREACHABLE = "The service cannot be reached. It may be restarting, or your network may be down.";
// A proxy answers with these by itself, and gives no cause that we could pass on.
const FROM_A_PROXY = { 413: "The file is larger than the proxy in front of the service allows.", 502: UNREACHABLE, 504: UNREACHABLE };

export const savedKey = () => sessionStorage.getItem(KEY) ?? "";

let nextKey = Promise.withResolvers();

export function saveKey(key) {
  sessionStorage.setItem(KEY, key);
  nextKey.resolve();
  nextKey = Promise.withResolvers();
}

/** Resolves when a key is next saved. */
export const keyChange = () => nextKey.promise;

/** A request that failed. Its message is a sentence for the user, and its status is 0 if nothing answered. */
export class Refusal extends Error {
  constructor(status, message, details = {}) {
    super(sentence(message));
    Object.assign(this, { status, details, needsKey: status === 401 || status === 403 });
  }
}

/** Gives the whole body as a Blob. It throws a Refusal, unless `signal` ended it. */
export async function request(path, { method, body, json, signal, key = savedKey(), timeoutS = TIMEOUT_S } = {}) {
  const timeout = AbortSignal.timeout(1000 * timeoutS);
  let response, answer;
  try {
    response = await fetch(new URL(path, ROOT), {
      method: method ?? (body || json ? "POST" : "GET"),
      body: body ?? JSON.stringify(json),
      headers: {
        ...(key && { Authorization: `Bearer ${key}` }),
        ...(json && { "Content-Type": "application/json" }),
      },
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    answer = await response.blob();
  } catch {
    signal?.throwIfAborted();
    throw new Refusal(0, timeout.aborted ? `The service did not answer within ${timeoutS} seconds.` : UNREACHABLE);
  }
  if (response.ok) return answer;
  const details = (await parse(answer).catch(() => null)) ?? {};
  const cause = details.message ?? FROM_A_PROXY[response.status] ?? `The service answered with HTTP ${response.status}.`;
  throw new Refusal(response.status, cause, details);
}

/** As `request`, with the body parsed. An empty one gives null. */
export async function getJson(path, options) {
  const answer = await request(path, options);
  const parsed = await parse(answer).catch(() => {
    throw new Refusal(0, "Something other than the service answered, such as a sign-in page. Reload this page.");
  });
  options?.signal?.throwIfAborted();
  return parsed;
}

const parse = async (blob) => JSON.parse((await blob.text()) || "null");

/** A query string, less the values that are not set. */
export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== ""));

/** A page cannot set a socket's headers, so the key travels as a subprotocol and not in the URL. */
export function openSocket(path) {
  const url = new URL(path, ROOT);
  url.protocol = url.protocol.replace("http", "ws");
  const token = encodeURIComponent(savedKey()).replaceAll("(", "%28").replaceAll(")", "%29");
  return new WebSocket(url, token ? ["angerline", `key.${token}`] : []);
}
