// What the browser keeps: the visitor's key, preferences, and changes that are not saved yet.

function open() {
  try {
    return localStorage;
  } catch {
    return {}; // A browser may allow none in a frame. It then all lasts as long as the page.
  }
}

export const storage = open();

export function randomHex() {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
