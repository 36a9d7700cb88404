// The forms: starting a walk, a checkpoint's ratings, a corrected ID, and the questions before a last step.

import { byId, fillLines, fillList, sameId, setText } from "./dom.js";
import { ask, sendMark, server, unsentMarks } from "./server.js";

const DRAFT = "checkpoint draft";

for (const button of document.querySelectorAll("dialog .close")) button.onclick = () => button.closest("dialog").close();

// It stays open, with the reason, if `save` fails.
function open(id, save, onInput = () => {}) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  const error = form.querySelector(".error");
  let isSaving = false;
  form.reset();
  setText(error, "");
  form.oninput = onInput;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    try {
      await save(form);
      dialog.close();
    } catch (refusal) {
      setText(error, refusal.message);
    }
    isSaving = false;
  };
  dialog.showModal();
  return form;
}

function fillChoices(form, choices) {
  fillList(form.querySelector(".choices"), choices, "choice", (choice) => choice.value, (label, choice) => {
    Object.assign(label.querySelector("input"), { value: choice.value, checked: choice.isChosen });
    setText(label.querySelector("span"), choice.text);
  });
}

function chosen(form, what) {
  const values = new FormData(form).getAll("chosen");
  if (what && !values.length) throw new Error(`Choose at least one ${what}.`);
  return values;
}

export function confirmThen(title, lines, action, act) {
  setText(byId("confirm-title"), title);
  const form = open("confirm-dialog", act);
  fillLines(form.querySelector(".lines"), lines);
  setText(form.querySelector(".go"), action);
}

export function openStart(free) {
  const save = (form) =>
    ask("start", { participant: form.participant.value, devices: chosen(form, "device"), position: form.position.value });
  const form = open("start-dialog", save, caution);
  const isOneKit = new Set(free.map((device) => device.kind)).size === free.length;
  fillChoices(form, free.map(({ name, kind }) => ({ value: name, text: `${name} (${kind})`, isChosen: isOneKit })));
  caution();

  function caution() {
    const { devices, listed, walked } = server.state;
    const who = form.participant.value.trim();
    const kit = devices.filter((device) => chosen(form).includes(device.name));
    const carried = devices.filter((device) => who && sameId(device.session?.participant, who));
    const kinds = [...kit, ...carried].map((device) => device.kind);
    const lines = kit.flatMap(({ name, findings, is_checked }) => {
      const failed = findings.filter((finding) => !finding.ok).map((finding) => finding.item);
      if (failed.length) return `${name} says NO-GO: ${failed.join(", ")}.`;
      return is_checked ? [] : `${name} has not been checked.`;
    });
    if (who && listed.length && !listed.some((each) => sameId(each, who))) lines.push(`${who} is not on the study's list of participants.`);
    if (walked.some((each) => sameId(each, who))) lines.push(`${who} has walked before. Is this the same person?`);
    if (carried.length) lines.push(`${who} is being recorded by ${carried.map((device) => device.name).join(" and ")} already.`);
    if (new Set(kinds).size < kinds.length) lines.push("Two devices of one kind would record as one person.");
    fillLines(form.querySelector(".cautions"), lines);
    setText(form.querySelector(".go"), lines.length ? "Start anyway" : "Start recording");
  }
}

// By checkpoint, the answers that a walk has there, including those that are still on their way.
function visitsOf(to) {
  const sessions = to.map((each) => each.session);
  const { marks, ratings, field_day } = server.state;
  const visits = new Map();
  for (const mark of marks) if (mark.kind === "checkpoint" && sessions.includes(mark.session)) visits.set(mark.text, {});
  for (const row of ratings.filter((each) => sessions.includes(each.session))) {
    visits.set(row.checkpoint, Object.fromEntries(field_day.questions.map(({ name, column }) => [name, row[column]])));
  }
  for (const mark of unsentMarks()) if (mark.kind === "checkpoint" && sessions.includes(mark.to[0].session)) visits.set(mark.text, mark.answers);
  return visits;
}

function nextCheckpoint(visits) {
  const last = Math.max(0, ...[...visits.keys()].map(Number).filter(Number.isInteger));
  return server.state.checkpoints.find((name) => !visits.has(name)) ?? String(last + 1);
}

// The checkpoint is marked at the moment when its form was opened. A draft outlives a reload.
export function openCheckpoint(to, draft = { to, at_ms: Date.now(), text: nextCheckpoint(visitsOf(to)), answers: {} }) {
  const { questions } = server.state.field_day;
  const save = () => {
    if (!draft.text) throw new Error("Type the checkpoint's number or name.");
    sendMark({ to, kind: "checkpoint", text: draft.text, answers: draft.answers }, draft.at_ms);
    sessionStorage.removeItem(DRAFT);
  };
  setText(byId("checkpoint-title"), `${to[0].participant ?? to[0].device} is at a checkpoint`);
  const form = open("checkpoint-dialog", save, (event) => {
    if (event.target === form.checkpoint) draft.text = form.checkpoint.value.trim();
    else draft.answers[event.target.dataset.question] = Number(event.target.value);
    show();
  });
  byId("checkpoint-dialog").onclose = () => sessionStorage.removeItem(DRAFT);
  form.checkpoint.value = draft.text;
  show();
  form.querySelector(".scale input")?.focus(); // on the name, a phone's keyboard would hide the questions

  function show() {
    sessionStorage.setItem(DRAFT, JSON.stringify(draft));
    const earlier = visitsOf(to).get(draft.text);
    fillLines(form.querySelector(".cautions"), earlier ? ["This checkpoint is saved already. Saving again corrects its answers."] : []);
    fillList(form.querySelector(".questions"), questions, "question", (question) => question.name, (box, question) => {
      const { name, lowest, highest } = question;
      const given = draft.answers[name] ?? Number(earlier?.[name]);
      const values = Array.from({ length: highest - lowest + 1 }, (_, at) => lowest + at);
      setText(box.querySelector("legend"), question.text || name);
      setText(box.querySelector(".ends").firstChild, question.lowest_means);
      setText(box.querySelector(".ends").lastChild, question.highest_means);
      fillList(box.querySelector(".scale"), values, "answer", (value) => value, (label, value) => {
        Object.assign(label.firstChild, { name: `answer ${name}`, value, checked: value === given });
        label.firstChild.dataset.question = name;
        setText(label.lastChild, String(value));
      });
    });
  }
}

export function reopenDraft() {
  const draft = JSON.parse(sessionStorage.getItem(DRAFT));
  if (draft) openCheckpoint(draft.to, draft);
}

export function openCorrection(recording) {
  const { participant: was, unix_s, duration_s } = recording;
  const together = server.state.recordings.filter(
    (other) => other === recording || (sameId(other.participant, was) && other.unix_s < unix_s + duration_s && unix_s < other.unix_s + other.duration_s),
  );
  const save = (form) => ask("correct", { sessions: chosen(form, "recording"), participant: form.participant.value, was });
  const form = open("correct-dialog", save);
  // Where two people got one ID, only one of their recordings is wrong.
  const isOnePerson = !together.some((each) => each.is_disputed);
  fillChoices(form, together.map(({ session, device, start }) => ({
    value: session,
    text: `${device}, ${start}, now ${was ?? "nobody's"}`,
    isChosen: isOnePerson || session === recording.session,
  })));
}

export async function openPhone() {
  const phone = await (await fetch("phone")).json();
  const dialog = byId("phone-dialog");
  dialog.querySelector("img").src = phone.qr;
  setText(dialog.querySelector(".address"), phone.url);
  dialog.showModal();
}
