// Requests to the server.
import { randomHex, storage } from "./storage.js";

/** `passing` says whether the same request may work later. */
export class Failure extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
    this.passing = !status || status >= 500 || [408, 429].includes(status);
  }
}

const unreachable = () => {
  throw new Failure("The server cannot be reached.");
};

storage.visitor ??= randomHex();

/** A body that is no file goes as JSON. */
export async function request(path, body, { key = storage.visitor, seconds } = {}) {
  const isFile = body instanceof Blob;
  const response = await fetch(`api/${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: { "X-Key": key, "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
    signal: seconds && AbortSignal.timeout(1000 * seconds),
  }).catch(unreachable);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  // An answer that is not ours comes from a proxy, whose server is away.
  throw new Failure(detail ?? `The server answered with status ${response.status}.`, detail && response.status);
}

export const ask = async (...given) => (await request(...given)).json().catch(unreachable);

/** Take the owner's key, and with it any work that this browser has done as a guest. */
export async function claim(key) {
  await ask("claim", { guest: storage.visitor }, { key });
  storage.visitor = key;
}
