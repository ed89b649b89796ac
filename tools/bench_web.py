"""Times the operator's page in Chromium, from an answer's key to the next point on screen."""

import json

import click
import numpy as np
from web_session import operator_page, settled

from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.maps.stumps import generate_limb_map
from phantommap.report.plot import Plot
from phantommap.sim.participant import Participant
from phantommap.web.limb_view import ROOM_MM

GIRTHS, LENGTH_MM = {0: 260, 60: 235, 110: 190}, 140
# Resolves in the frame after the one that shows the next question.
ANSWER = """key => new Promise(done => {
  const turn = document.body.dataset.turn, start = performance.now();
  const watch = new MutationObserver(() => {
    const now = document.body.dataset;
    if (now.turn === turn || !["question", "end"].includes(now.phase)) return;
    watch.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  });
  watch.observe(document.body, {attributes: true});
  dispatchEvent(new KeyboardEvent("keydown", {key}));
})"""
POINT = """() => {
  const target = document.querySelector("#picture .highlight circle");
  return target && [target.cx.baseVal.value, target.cy.baseVal.value];
}"""


@click.command(help=__doc__)
@click.option("--answers", default=100, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(answers: int, seed: int) -> None:
    limb = Limb.from_girths(GIRTHS.items(), LENGTH_MM).named("left", "olecranon")
    truth = generate_limb_map(np.random.default_rng(seed), limb, limb.grid())[0]
    wearer, plot = Participant(truth, limb=limb), Plot(limb, ROOM_MM)
    girths = ",".join(f"{at}:{girth}" for at, girth in GIRTHS.items())
    command = (
        f"calibrate p.jsonl --manual --girths {girths} --length {LENGTH_MM} --wearer P --side left "
        f"--landmark olecranon --seed {seed} --answers {answers + 1}"
    )
    waits_ms = []
    with operator_page(command) as page:
        settled(page, "pause")
        page.keyboard.press("Enter")
        settled(page, "question")
        page.keyboard.press("m")
        page.wait_for_selector("[data-do=map][aria-pressed=true]")
        for _ in range(answers):
            settled(page, "question")
            position = (point := page.evaluate(POINT)) and plot.position_at(point)
            felt = wearer.feel_patches([Patch(position[0], position[1], 4, 4)] if position else [])
            waits_ms.append(page.evaluate(ANSWER, str(felt[0]) if felt else "s"))
    median_ms, p95_ms, worst_ms = np.percentile(waits_ms, [50, 95, 100]).round().tolist()
    click.echo(json.dumps({"median_ms": median_ms, "p95_ms": p95_ms, "worst_ms": worst_ms}))


if __name__ == "__main__":
    main()
