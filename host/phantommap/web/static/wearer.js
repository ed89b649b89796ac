// The wearer's page. It is told whose turn it is, and nothing of the map or the touch.

import { draw, find, follow, gathering } from "./link.js";

/** @type {Record<string, string>} */
const PROMPTS = {
  question: "Where did you feel it?",
  rate: "How does it feel?",
  pause: "Paused.",
  end: "That is all. Thank you.",
  lost: "The session has ended.",
};

void follow((view, before) => {
  if (draw(find("#hand"), view.hand)) gathering.listen(find("#hand"), () => true);
  if (view.turn !== before.turn) gathering.reset();
  find("#prompt").textContent = PROMPTS[view.phase] ?? "Please wait.";
  find("#resume").hidden = !(view.phase === "pause" && view.wearerMayResume);
});
