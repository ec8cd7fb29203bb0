// Requests to the service. Paths are relative, so that a proxy may serve it under a prefix.

const KEY = "angerline-key";
const TIMEOUT_MS = 15_000;

export const setKey = (key) => sessionStorage.setItem(KEY, key);

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(path) {
  const key = sessionStorage.getItem(KEY);
  const response = await fetch(path, {
    headers: key ? { Authorization: `Bearer ${key}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.message ?? `HTTP ${response.status}`);
}

export const getJson = async (path) => (await get(path)).json();

/** A page cannot set a socket's headers, so the key travels as a subprotocol and not in the URL. */
export function openSocket(path) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const key = sessionStorage.getItem(KEY);
  const token = key && encodeURIComponent(key).replaceAll("(", "%28").replaceAll(")", "%29");
  return new WebSocket(url, token ? ["angerline", `key.${token}`] : []);
}
