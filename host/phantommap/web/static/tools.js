// The operator's tools: pointing at the limb, and typed lines.

import { act, current, find } from "./link.js";

/** By the terminal's key: what the line begins with, and its prompt. */
const LINES = {
  w: ["", "The answer in words, such as: thumb tip, strong, tingling"],
  n: ["note ", "Note"],
  c: ["correct ", "Its number and the right answer, such as: 7 ring"],
  a: ["at ", "Touch next at a point's name, or X,Y"],
  k: ["keep out ", "Never touch this area, such as graft=C4:E6 or X,Y,DIAMETER"],
  i: ["pin ", "A point's name or X,Y, then the note"],
};
const HINTS = {
  point: "Tap the skin to touch next.",
  area: "Drag over the skin to keep out.",
  pin: "Tap the skin that the note is about.",
};
const SAMPLES = 9; // along each side of a dragged box

const dialog = /** @type {HTMLDialogElement} */ (find("dialog"));
const input = /** @type {HTMLInputElement} */ (find("#line"));
const picture = find("#picture");
/** @type {(text: string) => Promise<boolean>} */
let submit = async () => true;
/** @type {keyof typeof HINTS | null} */
let tool = null;
/** @type {{point: DOMPoint, x: number, y: number} | null} */
let start = null;

/**
 * @param {string} prompt
 * @param {typeof submit} then
 */
function ask(prompt, then, withAnswers = false) {
  find("#line-prompt").textContent = prompt;
  find("#quick").hidden = !withAnswers;
  find("#refused").textContent = "";
  input.value = "";
  submit = then;
  dialog.showModal();
}

/**
 * @param {keyof typeof LINES} key
 * @param {number} [number] of the answer to correct, if it was picked from the list
 */
export function openLine(key, number) {
  const [begin, prompt = ""] = LINES[key];
  const asked = current().turn;
  if (key === "w") ask(prompt, (text) => act("answer", { text }, asked), true);
  else if (number) {
    const send = (/** @type {string} */ text) => act("line", { text: `${begin}${number} ${text}` });
    ask(`What answer ${number} should have been`, send, true);
  } else ask(prompt, (text) => act("line", { text: begin + text }));
}

export function pointingDone() {
  tool = start = null;
  find("#hint").textContent = "";
  find("#box").hidden = true;
  picture.classList.remove("pointing");
}

/** @param {string} text */
async function finish(text) {
  if (await submit(text)) dialog.close();
  else find("#refused").textContent = "The session had moved on, so that was not taken.";
}

/** @param {PointerEvent} event */
function inPicture(event) {
  const matrix = picture.querySelector("svg")?.getScreenCTM()?.inverse();
  return new DOMPoint(event.clientX, event.clientY).matrixTransform(matrix);
}

// Pointed at, a tool waits for a place on the picture. By keyboard it takes a typed place.
for (const button of document.querySelectorAll("[data-line]")) {
  button.addEventListener("click", (event) => {
    const pointed = event instanceof MouseEvent && event.detail > 0;
    const named = /** @type {keyof typeof HINTS | null} */ (button.getAttribute("data-tool"));
    pointingDone();
    if (named && pointed) {
      tool = named;
      find("#hint").textContent = HINTS[named];
      picture.classList.add("pointing");
    } else openLine(/** @type {keyof typeof LINES} */ (button.getAttribute("data-line")));
  });
}

picture.addEventListener("pointerdown", (event) => {
  if (!tool) return;
  start = { point: inPicture(event), x: event.clientX, y: event.clientY };
  picture.setPointerCapture(event.pointerId);
});

picture.addEventListener("pointermove", ({ clientX, clientY }) => {
  if (!start || tool !== "area") return;
  find("#box").hidden = false;
  Object.assign(find("#box").style, {
    left: `${Math.min(start.x, clientX)}px`,
    top: `${Math.min(start.y, clientY)}px`,
    width: `${Math.abs(start.x - clientX)}px`,
    height: `${Math.abs(start.y - clientY)}px`,
  });
});

picture.addEventListener("pointerup", (event) => {
  if (!start) return;
  const [from, to, used] = [start.point, inPicture(event), tool];
  pointingDone();
  const shares = Array.from({ length: SAMPLES }, (_, index) => index / (SAMPLES - 1));
  const box = shares.flatMap((u) =>
    shares.map((v) => [from.x + u * (to.x - from.x), from.y + v * (to.y - from.y)]),
  );
  const points = [[to.x, to.y]];
  if (used === "point") void act("point", { points });
  else if (used === "pin") ask("Note", (text) => act("pin", { text, points }));
  else ask("A name for this area, such as graft", (text) => act("area", { text, points: box }));
});

find("#line-form").addEventListener("submit", (event) => {
  event.preventDefault();
  void finish(input.value.trim());
});
for (const button of dialog.querySelectorAll("#quick button")) {
  button.addEventListener("click", () => void finish(button.textContent ?? ""));
}
for (const button of dialog.querySelectorAll("#cancel, [data-do=pain]")) {
  button.addEventListener("click", () => dialog.close());
}
