"use strict";

const element = (id) => document.getElementById(id);
const ratingButtons = [...document.querySelectorAll("[data-rating]")];
// The second half of a double tap comes sooner than this, and a judgement of a new picture later.
const SETTLING_MS = 400;
let state = null;

// While a request or a picture is on its way, input is ignored: no one rates what they have not seen.
async function request(route, answer) {
  if (state && document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  try {
    const response = await fetch(route, answer && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ image: state.image, ...answer }),
    });
    const reply = await response.json();
    if (reply.error) element("message").textContent = reply.error;
    else {
      element("last").textContent = response.ok ? account(route, answer) : "";
      await show(reply, response.ok);
      if (answer) await new Promise((resolve) => setTimeout(resolve, SETTLING_MS));
    }
  } catch {
    element("message").textContent =
      "Not saved: sensewalk has stopped. Your earlier ratings are safe. Run the command again to go on.";
  }
  document.body.ariaBusy = "false";
}

function account(route, answer) {
  if (!answer) return "";
  if (route === "undo") return "Your last answer was taken back.";
  return answer.rating === null ? "Skipped the last one." : `Saved ${answer.rating} for the last one.`;
}

async function show(next, wasSaved) {
  state = next;
  const picture = element("picture");
  let isShown = state.image !== null;
  if (isShown) {
    picture.src = `image/${state.image}`;
    isShown = await picture.decode().then(() => true, () => false);
  }
  picture.hidden = !isShown;
  element("person").textContent = state.person;
  element("file").textContent = state.file ?? "";
  element("count").textContent = `${state.rated} of ${Math.max(state.goal, state.rated)}`;
  Object.assign(element("bar"), { max: state.goal, value: state.rated });
  element("undo").disabled = !state.can_undo;
  element("skip").disabled = state.image === null;
  for (const button of ratingButtons) button.disabled = !isShown;
  element("message").textContent = remark(isShown, wasSaved);
}

function remark(isShown, wasSaved) {
  if (!wasSaved) return "Another tab had moved on, so that answer was not saved. This is the current image.";
  if (state.image === null) return "That was the last image. Thank you: you can close this page.";
  if (!isShown) return "This image can no longer be read. Skip it.";
  if (state.rated >= state.goal && state.lack) return `All is saved, but ${state.lack}. Please go on.`;
  if (state.rated >= state.goal) return "That is enough for a model, and all is saved. More ratings improve it.";
  return "";
}

for (const button of ratingButtons) {
  button.onclick = () => request("rate", { rating: Number(button.dataset.rating) });
}
element("skip").onclick = () => request("rate", { rating: null });
element("undo").onclick = () => request("undo", {});

// A clicked button keeps the focus, and Enter or Space would then repeat its rating.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());

const buttonOfKey = {
  ...Object.fromEntries(ratingButtons.map((button) => [button.dataset.rating, button])),
  s: element("skip"),
  u: element("undo"),
  backspace: element("undo"),
};
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // held on a button, it would rate on and on
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  buttonOfKey[event.key.toLowerCase()]?.click();
});

request("state");
