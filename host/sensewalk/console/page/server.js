// Talks to sensewalk. Marks and ratings wait in the browser's storage until it has confirmed them.

const POLL_MS = 600;
const TIMEOUT_MS = 15000;
const UNSENT = `unsent ${location.pathname} `;

export const server = { state: null, isOffline: false, onChange: () => {} };
const troubles = new Map(); // by tap, why its last sending was refused
let asked = 0;
let answered = 0;
let isSending = false;

class Offline extends Error {}

// Every answer is the whole state. The error that is thrown has a message for the page.
export async function ask(route, body) {
  const number = ++asked;
  let response, reply;
  try {
    const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    response = await fetch(route, { ...post, signal: AbortSignal.timeout(TIMEOUT_MS) });
    reply = await response.json();
  } catch {
    server.isOffline = true;
    server.onChange();
    throw new Offline("sensewalk did not answer. When it is back, look whether this was done.");
  }
  server.isOffline = false;
  if (!response.ok) throw new Error(reply.error);
  if (number > answered) [server.state, answered] = [reply, number];
  server.onChange();
}

export function unsentMarks() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(UNSENT));
  const marks = keys.map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean);
  return marks.map((mark) => ({ ...mark, trouble: troubles.get(mark.tap) })).sort((a, b) => a.at_ms - b.at_ms);
}

export function discardMark(tap) {
  localStorage.removeItem(UNSENT + tap);
  server.onChange();
}

// Its `tap` lets sensewalk tell a second sending, by this tab or another, from a second mark.
export function sendMark(mark, at_ms = Date.now()) {
  const tap = [...crypto.getRandomValues(new Uint8Array(12))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  localStorage.setItem(UNSENT + tap, JSON.stringify({ ...mark, tap, at_ms }));
  server.onChange();
  sendUnsent();
}

async function sendUnsent() {
  if (isSending) return;
  isSending = true;
  for (const { at_ms, trouble, ...mark } of unsentMarks()) {
    try {
      await ask("mark", { ...mark, ago_ms: Math.max(0, Date.now() - at_ms) });
      discardMark(mark.tap);
    } catch (error) {
      if (error instanceof Offline) break;
      troubles.set(mark.tap, error.message);
    }
  }
  isSending = false;
}

// A hidden page asks for nothing, so that sensewalk lets go of the devices.
export async function keepPolling() {
  for (;;) {
    if (!document.hidden) await ask("state").catch((error) => error instanceof Offline || console.error(error));
    sendUnsent();
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
