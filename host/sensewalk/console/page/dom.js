// Everything that comes from a study or a device is put on the page as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// One child for each item. Children are kept from one call to the next, and so is the focus.
// `make` is the id of a template, or a tag's name.
export function fillList(list, items, make, keyOf, fill) {
  const old = new Map([...list.children].map((child) => [child.dataset.key, child]));
  const wanted = new Map(items.map((item) => [String(keyOf(item)), item]));
  for (const [key, child] of old) if (!wanted.has(key)) child.remove();
  [...wanted].forEach(([key, item], at) => {
    const child = old.get(key) ?? byId(make)?.content.firstElementChild.cloneNode(true) ?? document.createElement(make);
    child.dataset.key = key;
    if (list.children[at] !== child) list.insertBefore(child, list.children[at] ?? null);
    fill(child, item);
  });
}

export const fillLines = (list, lines, tag = "p") => fillList(list, lines, tag, (line) => line, setText);

export function setBadge(card, text, tone) {
  const badge = card.querySelector(".badge");
  setText(badge, text);
  badge.dataset.tone = tone;
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sameId = (one, other) => (one ?? "").trim().toLowerCase() === (other ?? "").trim().toLowerCase();

// The second half of a double tap would press the button again, or whatever has appeared under the finger.
const DOUBLE_TAP_MS = 400;
const DOUBLE_TAP_PX = 24;
let lastTap = null;
document.addEventListener(
  "click",
  (event) => {
    if (!event.detail || !event.target.closest("button, input[type=radio]")) return;
    const isNear = lastTap && Math.hypot(event.clientX - lastTap.clientX, event.clientY - lastTap.clientY) < DOUBLE_TAP_PX;
    if (isNear && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS) {
      event.preventDefault();
      event.stopPropagation();
    } else lastTap = event;
  },
  true,
);
document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault(), true);
