// Draws the whole page from the state that sensewalk sends.

import { canErase, canSync, confirmErase, faultsOf, hasFinding, isFree, pendingJob, press, showDevice, showRefusal } from "./devices.js";
import { openPhone, openStart, reopenDraft } from "./dialogs.js";
import { byId, counted, fillLines, fillList, setText } from "./dom.js";
import { ask, discardMark, keepPolling, server, unsentMarks } from "./server.js";
import { showRecording, showWalk, walksOf } from "./walks.js";

let isFirstState = true;
let isSwitchingRadio = false;

// Until its device is erased or checked for the next walk, a recording's verdict stands at the top.
const hasNews = (device) => device.synced.length > 0 && !device.is_checked && !device.session;

function nextStep({ devices, is_judging }) {
  const here = devices.filter((device) => device.link);
  if (!devices.length) return "This study has no device yet. Prepare each with the command sensewalk flash.";
  if (devices.some((device) => device.session && !device.link && device.jobs.some((job) => job.action === "stop"))) {
    return "A device is out of reach, and still recording. Plug it in, and press Stop again.";
  }
  if (devices.some((device) => device.session)) return "Mark what happens. At the end of the walk, press Stop.";
  if (!here.length) return "Switch the devices on, and plug them in.";
  if (here.some(pendingJob)) return "Keep the devices connected while they work.";
  if (here.some(canSync)) return "Press Sync all, to copy the recordings to this computer.";
  if (here.some(hasNews)) {
    return is_judging ? "Ask the walker to wait for the verdict." : "See whether the recordings are good. Then press Erase all.";
  }
  const ready = here.filter((device) => device.is_checked && !faultsOf(device).length);
  const untested = ready.filter((device) => hasFinding(device, "skin contact") && !hasFinding(device, "deep breath"));
  if (untested.length) return `Do the Deep-breath test on ${untested.map((device) => device.name).join(", ")}. Then press Start a walk.`;
  if (ready.length) return "Press Start a walk, with devices that say GO.";
  if (here.some((device) => device.is_checked)) return "Do what the cards say, and check again.";
  return "Put the devices on the participant, and press Check all.";
}

function showAlerts() {
  const unsent = unsentMarks();
  const waiting = unsent.length ? ` Keep this page open: it holds ${counted(unsent.length, "mark")} to send.` : "";
  const offline = `No connection to sensewalk. The devices go on recording, and you can go on marking.${waiting}`;
  document.body.classList.toggle("is-offline", server.isOffline);
  setText(byId("offline"), server.isOffline ? offline : "");
  fillList(byId("unsent"), unsent.filter((mark) => mark.trouble), "unsent-mark", (mark) => mark.tap, (line, mark) => {
    setText(line.firstChild, `“${mark.text}” is not saved yet. ${mark.trouble}`);
    line.lastChild.onclick = () => discardMark(mark.tap);
  });
}

function forAll(id, devices, act) {
  Object.assign(byId(id), { disabled: !devices.length, onclick: () => act(devices)?.catch(showRefusal) });
}

function show() {
  showAlerts();
  const { state } = server;
  if (!state) return;
  const { devices, recordings, problems } = state;
  const walks = walksOf(devices);
  const failed = state.marks.filter((mark) => mark.state === "failed");
  document.title = `${state.study}: field console`;
  setText(byId("study"), state.study);
  setText(byId("notice"), state.notice);
  setText(byId("next"), nextStep(state));
  fillLines(byId("troubles"), [...state.troubles, ...failed.map((mark) => `The mark “${mark.text}” is kept, but is not in the study yet. ${mark.trouble}`)]);
  if (!isSwitchingRadio) byId("ble").checked = state.ble;
  byId("show-phone").hidden = !state.has_phone;
  fillLines(byId("listed"), state.listed, "option");
  fillLines(byId("checkpoints"), state.checkpoints, "option");

  byId("walks-section").hidden = !walks.length;
  fillList(byId("walks"), walks, "walk", (walk) => walk.key, showWalk);
  forAll("check-all", devices.filter(isFree), (chosen) => press(chosen, "check"));
  forAll("give", devices.filter(isFree), openStart);
  forAll("sync-all", devices.filter(canSync), (chosen) => press(chosen, "sync"));
  forAll("erase-all", devices.filter(canErase), confirmErase);
  fillList(byId("devices"), devices, "device", (device) => device.name, showDevice);

  const fresh = devices.filter(hasNews).flatMap((device) => device.synced);
  const news = recordings.filter((recording) => fresh.includes(recording.session));
  const earlier = recordings.filter((recording) => !news.includes(recording));
  const isAwaited = state.is_judging && fresh.length > 0;
  byId("news-section").hidden = !news.length && !isAwaited;
  byId("judging").hidden = !isAwaited;
  fillList(byId("news"), news, "recording", (recording) => recording.session, showRecording);
  byId("recordings-section").hidden = !earlier.length;
  fillList(byId("recordings"), earlier, "recording", (recording) => recording.session, showRecording);
  byId("problems-box").hidden = !problems.length;
  setText(byId("problems-title"), `${counted(problems.length, "thing")} to look at in this study`);
  fillLines(byId("problems"), problems, "li");
  if (isFirstState) {
    isFirstState = false;
    reopenDraft();
  }
}

byId("ble").onchange = async (event) => {
  isSwitchingRadio = true;
  await ask("radio", { ble: event.target.checked }).catch(showRefusal);
  isSwitchingRadio = false;
};
byId("show-phone").onclick = () => openPhone().catch(showRefusal);
byId("refusal").lastChild.onclick = () => (byId("refusal").hidden = true);
server.onChange = show;
keepPolling();
