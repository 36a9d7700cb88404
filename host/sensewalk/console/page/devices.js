// A device's card.

import { confirmThen } from "./dialogs.js";
import { byId, capitalised, counted, fillLines, fillList, setBadge, setText } from "./dom.js";
import { drawTrace } from "./plots.js";
import { ask, server } from "./server.js";

const HOLD_S = 4;
const FACTS = { battery: "battery", storage: "room", "skin contact": "skin contact", "GPS fix": "GPS fix" };
const STEPS = { check: "Checking", breath: "Get ready, and keep still", start: "Starting", stop: "Stopping", sync: "Syncing", erase: "Erasing", shutdown: "Shutting down" };

export const pendingJob = (device) => device.jobs.find((job) => job.state === "waiting" || job.state === "running");
export const isFree = (device) => device.link && !device.session && !pendingJob(device);
export const canSync = (device) => device.link && !pendingJob(device) && device.unsynced.length > 0;
export const canErase = (device) => isFree(device) && device.synced.length + device.unsynced.length > 0;
export const hasFinding = (device, item) => device.findings.some((finding) => finding.item === item);
export const faultsOf = (device) => device.findings.filter((finding) => !finding.ok);

export function press(devices, ...actions) {
  return ask("press", { actions, devices: Object.fromEntries(devices.map(({ name, session }) => [name, session?.name ?? null])) });
}

export function showRefusal(error) {
  setText(byId("refusal").firstChild, error.message);
  byId("refusal").hidden = false;
}

export function confirmErase(devices) {
  const lines = ["Only recordings of which this computer has a verified copy are erased. Any others stay on the device."];
  confirmThen(`Erase ${devices.map((device) => device.name).join(", ")}?`, lines, "Erase", () => press(devices, "erase"));
}

function confirmBreath(device) {
  const lines = [
    "This shows whether the skin conductance responds. It takes about 15 seconds.",
    "1. Let the wearer sit or stand still, with the hand relaxed.",
    "2. Tell them: “When I say now, take one sharp, deep breath, and hold it.”",
    "3. Press Begin, and read out what the card says.",
  ];
  confirmThen(`Deep-breath test on ${device.name}`, lines, "Begin", () => press([device], "breath"));
}

function badgeOf(device) {
  if (!device.link) return [device.session ? "Out of reach" : "Not found", "none"];
  if (device.session) return faultsOf(device).length ? ["✕ Recording, with a fault", "bad"] : ["● Recording", "active"];
  if (faultsOf(device).length) return ["✕ NO-GO", "bad"];
  return device.is_checked ? ["✓ GO", "good"] : ["Not checked", "none"];
}

function aboutOf(device) {
  const way = device.link === "BLE" ? "over Bluetooth" : "on its cable";
  const silence = device.is_lent ? "in use by a command" : "waiting for its answer";
  return [
    `${device.is_simulated ? "simulated " : ""}${device.kind}`,
    device.link && (device.is_live || pendingJob(device) ? way : silence),
    device.session?.participant && `with ${device.session.participant}`,
  ].filter(Boolean).join(", ");
}

function remediesOf(device) {
  if (device.link) return faultsOf(device).map(({ item, detail }) => `${capitalised(FACTS[item] ?? item)}: ${detail}.`);
  const remedy = server.state.ble ? "Switch it on, and bring it closer or plug it in." : "Switch it on and plug it in, or tick Use Bluetooth.";
  return [device.trouble, remedy, device.session && "It needs no link to go on recording, and your marks are kept."].filter(Boolean);
}

function showJob(box, device) {
  const job = pendingJob(device);
  box.hidden = !job;
  if (!job) return;
  const isPrompt = job.action === "breath" && job.total !== null && job.done < job.total;
  const prompt = job.done < HOLD_S ? "Now: one sharp, deep breath. Hold it." : "Breathe normally, and keep still.";
  const step = job.action === "breath" && job.total ? STEPS.check : STEPS[job.action];
  box.classList.toggle("is-prompt", isPrompt);
  setText(box.querySelector(".step"), isPrompt ? prompt : `${step}…`);
  const bar = box.querySelector("progress");
  if (job.total) bar.value = job.done / job.total;
  else bar.removeAttribute("value");
  const cancel = box.querySelector(".cancel");
  cancel.hidden = !["check", "breath", "sync"].includes(job.action);
  cancel.onclick = () => ask("cancel", { device: device.name }).catch(showRefusal);
}

function fillFacts(list, facts) {
  fillList(list, facts, "fact", (fact) => fact.name, (row, { name, text, ok }) => {
    setText(row.firstChild, name);
    setText(row.lastChild, ok === undefined ? text : `${ok ? "✓" : "✕"} ${text}`);
    row.lastChild.classList.toggle("bad", ok === false);
  });
}

function factsOf(device) {
  const items = { ...FACTS, "deep breath": "deep breath" };
  const found = Object.keys(items).flatMap((item) => device.findings.filter((finding) => finding.item === item));
  const stored = [device.unsynced.length && `${device.unsynced.length} not synced`, device.synced.length && `${device.synced.length} synced`];
  return [
    // The remedy, after the first sentence, is at the top of the card.
    ...found.map(({ item, ok, detail }) => ({ name: items[item], ok, text: detail.split(". ")[0] })),
    ...(device.link ? [{ name: "recordings", text: stored.filter(Boolean).join(", ") || (device.session ? "this one" : "none") }] : []),
  ];
}

export function showDevice(card, device) {
  const part = (selector) => card.querySelector(selector);
  const button = (name, isShown, isEnabled, onclick) => Object.assign(part(`.${name}`), { hidden: !isShown, disabled: !isEnabled, onclick });
  const isIdle = device.link && !device.session;
  card.ariaLabel = device.name;
  card.classList.toggle("is-stale", !device.is_live);
  setText(part("h3"), device.name);
  setText(part(".about"), aboutOf(device));
  setBadge(card, ...badgeOf(device));
  fillLines(part(".remedies"), remediesOf(device), "li");
  showJob(part(".job"), device);
  const outcomes = device.jobs.flatMap((job) => [[job.message, job.state === "failed"], ...job.warnings.map((text) => [text, true])]);
  fillList(part(".outcomes"), outcomes.filter(([text]) => text), "p", ([text]) => text, (line, [text, isBad]) => {
    setText(line, text);
    line.classList.toggle("bad", isBad);
  });

  button("check", isIdle, isFree(device), () => press([device], "check").catch(showRefusal));
  button("breath", isIdle && hasFinding(device, "skin contact"), isFree(device), () => confirmBreath(device));
  button("sync", device.link && device.unsynced.length, canSync(device), () => press([device], "sync").catch(showRefusal));
  button("erase", isIdle && device.synced.length + device.unsynced.length, canErase(device), () => confirmErase([device]));
  button("shutdown", isIdle && device.kind === "backpack", isFree(device), () => {
    const lines = [`It has ${counted(device.unsynced.length, "recording")} to sync. To switch it on again, unplug its power and plug it in.`];
    confirmThen(`Shut ${device.name} down?`, lines, "Shut down", () => press([device], "shutdown"));
  });

  fillFacts(part(".facts"), factsOf(device));
  fillFacts(part(".labels"), device.labels);
  part("details").hidden = !device.is_checked;
  fillFacts(part(".findings"), device.findings.map(({ item, ok, detail }) => ({ name: item.replaceAll("_", " "), ok, text: detail })));
  fillList(part(".signals"), device.signals, "signal", (signal) => signal.name, (figure, signal) => {
    const last = signal.values.at(-1);
    setText(figure.querySelector("span"), `${capitalised(signal.title)}, last ${signal.span_s} s`);
    setText(figure.querySelector("b"), last === null ? "no value" : `${last.toFixed(Math.abs(last) < 20 ? 2 : 0)} ${signal.unit}`);
    drawTrace(figure.querySelector(".plot"), signal);
  });
}
