// The panel of a participant who is being recorded, and the card of a recording that has been synced.

import { confirmThen, openCheckpoint, openCorrection } from "./dialogs.js";
import { pendingJob, press } from "./devices.js";
import { fillLines, fillList, setBadge, setText } from "./dom.js";
import { sendMark, server, unsentMarks } from "./server.js";

const PRESSED_MS = 700;
const MARKS_SHOWN = 3;
const PHASES = { settling: "the sensors are settling", baseline: "baseline: keep still", walk: "walking" };
const DELIVERIES = { waiting: "saved, on its way to the device", sheet: "saved on the computer", device: "saved" };

// One for each participant, and then one for everyone if there are several.
export function walksOf(devices) {
  const running = devices.filter((device) => device.session);
  const keyOf = (device) => device.session.participant?.toLowerCase() ?? ` ${device.name}`;
  const walks = [...new Set(running.map(keyOf))].map((key) => ({ key, devices: running.filter((device) => keyOf(device) === key) }));
  return walks.length > 1 ? [...walks, { key: "", devices: running, isEveryone: true }] : walks;
}

function clockText(ms) {
  const seconds = Math.floor(ms / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

function markLines(to) {
  const isOurs = ({ session }) => to.some((each) => each.session === session);
  const named = ({ kind, text }) => (kind === "checkpoint" ? `Checkpoint ${text}` : text);
  const lines = new Map();
  const marks = server.state.marks.filter(isOurs);
  for (const mark of marks) {
    const states = marks.filter((other) => other.tap === mark.tap).map((other) => other.state);
    const state = Object.keys(DELIVERIES).find((each) => states.includes(each));
    lines.set(mark.tap, `${state ? "✓" : "✕"} ${mark.time} ${named(mark)}: ${DELIVERIES[state] ?? "see the message at the top"}`);
  }
  for (const mark of unsentMarks()) if (mark.to.some(isOurs)) lines.set(mark.tap, `… ${named(mark)}: not saved yet`);
  return [...lines].slice(-MARKS_SHOWN).reverse();
}

export function showWalk(card, { devices, isEveryone }) {
  const part = (selector) => card.querySelector(selector);
  const to = devices.map(({ name, session }) => ({ device: name, session: session.name, participant: session.participant }));
  const reached = devices.find((device) => device.is_live) ?? devices.find((device) => device.link);
  const { participant, phase, elapsed_ms } = (reached ?? devices[0]).session;
  const isKnown = reached && !isEveryone;
  const who = isEveryone ? "Everyone" : (participant ?? "No ID");
  const names = devices.map((device) => device.name + (device.link ? "" : " (out of reach)")).join(", ");
  card.ariaLabel = who;
  setText(part("h3"), who);
  setText(part(".about"), isKnown ? `${names} · ${PHASES[phase] ?? phase}` : names);
  setText(part(".clock"), isKnown ? clockText(elapsed_ms) : "");

  fillList(part(".marks"), server.state.field_day.marks, "button", JSON.stringify, (button, { text, kind, title }) => {
    setText(button, title || text);
    button.onclick = () => {
      sendMark({ to, text, kind });
      button.classList.add("is-pressed");
      setTimeout(() => button.classList.remove("is-pressed"), PRESSED_MS);
    };
  });
  part("form").onsubmit = (event) => {
    event.preventDefault();
    if (part("input").value.trim()) sendMark({ to, text: part("input").value });
    part("form").reset();
  };
  part(".checkpoint").hidden = Boolean(isEveryone);
  part(".checkpoint").onclick = () => openCheckpoint(to);
  part(".stop").disabled = devices.every((device) => pendingJob(device)?.action === "stop");
  part(".stop").onclick = () => {
    const lines = [`This ends the recording on ${names}, and copies it to this computer.`];
    confirmThen(`Stop ${isEveryone ? "everyone" : who}?`, lines, "Stop and sync", () => press(devices, "stop", "sync"));
  };
  fillList(part(".marked"), markLines(to), "li", ([tap]) => tap, (line, [, text]) => setText(line, text));
}

export function showRecording(card, recording) {
  const part = (selector) => card.querySelector(selector);
  const { session, participant, faults, good, duration_s } = recording;
  const isPart = server.state.devices.some((device) => device.session?.name === session || device.unsynced.includes(session));
  const length = duration_s < 120 ? `${Math.round(duration_s)}\u00a0s` : `${Math.round(duration_s / 60)}\u00a0min`;
  card.ariaLabel = `${participant ?? "No ID"}, ${recording.device}`;
  setText(part("h3"), participant ?? "No ID");
  setText(part(".about"), `${recording.device}, ${recording.start}, ${length}`);
  if (recording.is_excluded) setBadge(card, "Excluded", "none");
  else if (faults.length) setBadge(card, recording.is_too_short ? "✕ Too short" : "✕ Not good", "bad");
  else setBadge(card, ...(isPart ? ["Good so far", "active"] : ["✓ Good", "good"]));
  fillLines(part(".remedies"), [...faults, ...(isPart ? ["This is only a part. Sync its device again after the stop."] : [])], "li");
  fillLines(part(".notes"), [...(good.length ? [`Good: ${good.join(", ")}.`] : []), ...recording.notes]);
  part(".correct").onclick = () => openCorrection(recording);
}
