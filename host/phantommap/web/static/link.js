// What both pages share: the link to the session, and the hand to answer on.

/**
 * @typedef {{name: string, question: string, choices: string[], default: string}} Field
 * @typedef {object} View What the session shows. The wearer's page gets only the first part.
 * @property {number} version
 * @property {string} phase
 * @property {string} turn
 * @property {number} settleMs
 * @property {string} [hand]
 * @property {boolean} [several]
 * @property {boolean} [wearerMayResume]
 * @property {string} [wearerAddress]
 * @property {string} [session]
 * @property {string} [title]
 * @property {string} [prompt]
 * @property {string[]} [messages]
 * @property {number} [done]
 * @property {number} [total]
 * @property {number} [minutesLeft]
 * @property {boolean} [needsRest]
 * @property {string[]} [answers]
 * @property {boolean} [mapping]
 * @property {boolean} [mapShown]
 * @property {string} [picture]
 * @property {Field[]} [form]
 * @property {string} [summary]
 * @property {string[]} [files]
 * @property {string[]} [offers]
 * @property {string} [says]
 * @property {string} [rival]
 * @property {string[]} [captions]
 * @typedef {{text?: string, points?: number[][], fields?: Record<string, string>}} Details
 */

const RETRY_MS = 1000;

/** @type {View} */
let view = { version: -1, phase: "busy", turn: "", settleMs: 0 };
let settling = 0;

export const current = () => view;

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @returns {T}
 */
export function find(selector) {
  const found = document.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (found);
}

/**
 * Resolves to whether the session took it.
 * @param {string} name
 * @param {Details} details
 */
export async function act(name, details = {}, turn = view.turn) {
  const body = JSON.stringify({ do: name, turn, ...details });
  const reply = await fetch("act", { method: "POST", body }).catch(() => null);
  return Boolean(reply?.ok);
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Returns whether the picture changed.
 * @param {Element} holder
 * @param {string | undefined} svg
 */
export function draw(holder, svg = "") {
  if (drawn.get(holder) === svg) return false;
  drawn.set(holder, svg);
  const picture = svg && new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  holder.replaceChildren(picture);
  return true;
}

/**
 * Follows the session for as long as the page is open.
 * @param {(view: View, before: View) => void} render
 */
export async function follow(render) {
  for (;;) {
    const before = view;
    const reply = await fetch(`view?seen=${view.version}`).catch(() => null);
    view = (reply?.ok && (await reply.json().catch(() => null))) || {
      ...view,
      version: -1,
      phase: "lost",
    };
    // The one word that starts a stimulus. A hidden or frozen page never gives it.
    if (view.phase === "due" && document.visibilityState === "visible") void act("go");
    showPhase();
    render(view, before);
    if (view.phase === "lost") await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
}

function showPhase() {
  const body = document.body;
  body.dataset.phase = view.phase;
  body.dataset.turn = view.turn;
  clearTimeout(settling);
  body.toggleAttribute("data-settled", view.settleMs === 0);
  settling = setTimeout(() => body.toggleAttribute("data-settled", true), view.settleMs + 5);
  // Between prompts the last controls stay, so that neither the layout nor the focus jumps.
  if (["busy", "ready", "due"].includes(view.phase) && body.dataset.shown) {
    if (["question", "rate", "running"].includes(body.dataset.shown)) return;
  }
  body.dataset.shown = view.phase;
  for (const part of document.querySelectorAll("[data-in]")) {
    part.toggleAttribute("hidden", !part.getAttribute("data-in")?.split(" ").includes(view.phase));
  }
}

/** The fingers named so far when several are felt, strongest first; null for one at a time. */
export class Gathering {
  /** @type {string[] | null} */
  parts = null;

  reset() {
    this.parts = view.several ? [] : null;
    this.show();
  }

  begin() {
    this.parts ??= [];
    this.show();
  }

  /**
   * @param {string} name
   * @param {string} segment
   */
  name(name, segment = "") {
    if (!this.parts) {
      void act("answer", { text: `${name} ${segment === "middle" ? "mid" : segment}`.trim() });
    } else if (view.phase === "question" && !this.parts.includes(name)) {
      this.parts.push(name);
      this.show();
    }
  }

  back() {
    this.parts?.pop();
    this.show();
  }

  finish() {
    if (this.parts?.length) void act("answer", { text: this.parts.join("+") });
  }

  show() {
    const named = this.parts?.join(" + ");
    find("#several").textContent = this.parts ? `Done: ${named || "none yet"}` : "More than one";
  }

  /**
   * Makes buttons of a newly drawn hand's parts.
   * @param {Element} holder
   * @param {() => boolean} withSegment
   */
  listen(holder, withSegment) {
    holder.firstElementChild?.setAttribute("role", "group");
    for (const part of holder.querySelectorAll("[data-part]")) {
      const name = part.getAttribute("data-name") ?? "";
      part.setAttribute("role", "button");
      part.setAttribute("aria-label", name);
      part.setAttribute("tabindex", "0");
      part.addEventListener("click", (event) => {
        const hit = event.target instanceof Element && event.target.closest("[data-segment]");
        this.name(name, (withSegment() && hit && hit.getAttribute("data-segment")) || "");
      });
      part.addEventListener("keydown", (event) => {
        if (event instanceof KeyboardEvent && ["Enter", " "].includes(event.key)) {
          event.preventDefault();
          event.stopPropagation();
          this.name(name);
        }
      });
    }
  }
}

export const gathering = new Gathering();

// A held key repeats, and a double click clicks twice. Neither may count again.
addEventListener(
  "keydown",
  (event) => {
    if (event.repeat && event.key !== "Tab" && !(event.target instanceof HTMLInputElement)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
addEventListener(
  "click",
  (event) => {
    const target = event.target instanceof Element ? event.target : null;
    const button = target?.closest("[data-do]");
    const name = button?.getAttribute("data-do");
    if (event.detail > 1 && name !== "pain" && name !== "stop" && !target?.closest("label")) {
      event.stopPropagation();
      event.preventDefault();
    } else if (name) {
      void act(name, { text: button?.getAttribute("data-text") ?? "" });
    }
  },
  true,
);
find("#several").addEventListener("click", () => {
  if (gathering.parts) gathering.finish();
  else gathering.begin();
});
