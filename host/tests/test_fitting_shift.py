import math
from dataclasses import replace

import numpy as np
import pytest

from phantommap.fitting.assign import assign
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.shift import MAX_QUESTIONS, ShiftTest
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Patch
from phantommap.sim.participant import Participant

TRUTH = generate_map((902, 1), coverage=55)
ESTIMATE = Estimate(TRUTH, np.eye(6)[:, TRUTH])


@pytest.fixture(scope="module")
def fitting():
    return assign(ESTIMATE, load_board("servo-4x6"))


def feel(fitting, actuator, shift_mm, truth=TRUTH):
    patch = fitting.contact(actuator)
    patch = patch._replace(x_mm=patch.x_mm + shift_mm[0], y_mm=patch.y_mm + shift_mm[1])
    return next(iter(Participant(truth).feel_patches([patch])), 0)


def wrong_actuators(fitting, shift_mm):
    return [a for a in fitting.active if feel(fitting, a, shift_mm) != fitting.fingers[a]]


def run(test, answer, barred=()):
    outcomes = []
    while (actuator := test.ask(outcomes, barred)) is not None:
        outcomes.append((actuator, answer(actuator, len(outcomes))))
    assert len(outcomes) <= MAX_QUESTIONS
    return test.conclude(outcomes, barred), outcomes


def test_a_socket_in_place_raises_no_alarm(fitting):
    finding, _ = run(ShiftTest(ESTIMATE, fitting, ORDINARY), lambda a, _: feel(fitting, a, (0, 0)))
    assert not finding.alarm
    assert not finding.moved
    assert finding.corrected is None


@pytest.mark.parametrize("degrees", range(0, 360, 45))
def test_a_shift_is_found_and_corrected(fitting, degrees):
    shift_mm = (9.5 * math.cos(math.radians(degrees)), 9.5 * math.sin(math.radians(degrees)))
    finding, _ = run(
        ShiftTest(ESTIMATE, fitting, ORDINARY), lambda a, _: feel(fitting, a, shift_mm)
    )
    assert finding.alarm == bool(wrong_actuators(fitting, shift_mm))
    assert math.dist(finding.shift_mm, shift_mm) < 5
    assert not wrong_actuators(finding.corrected or fitting, shift_mm)


@pytest.mark.parametrize("slip_at", range(4))
def test_one_slip_is_no_shift(fitting, slip_at):
    def answer(actuator, number):
        felt = feel(fitting, actuator, (0, 0))
        return int(not felt) if number == slip_at else felt

    assert not run(ShiftTest(ESTIMATE, fitting, ORDINARY), answer)[0].alarm


def test_a_socket_that_is_back_in_place_gets_its_fingers_back(fitting):
    moved = run(ShiftTest(ESTIMATE, fitting, ORDINARY), lambda a, _: feel(fitting, a, (10, 0)))[0]
    assert wrong_actuators(moved.corrected, (0, 0))
    test = ShiftTest(ESTIMATE, moved.corrected, ORDINARY)
    back, _ = run(test, lambda a, _: feel(fitting, a, (0, 0)))
    assert back.corrected.found_shift_mm == (0, 0)
    assert not wrong_actuators(back.corrected, (0, 0))


def test_what_verify_found_outweighs_the_map(fitting):
    actuator = fitting.active[0]
    other = fitting.fingers[actuator] % 5 + 1
    fingers = tuple(other if a == actuator else f for a, f in enumerate(fitting.fingers))
    verified = [(a, fingers[a]) for a in fitting.active * 3]
    test = ShiftTest(ESTIMATE, replace(fitting, fingers=fingers), ORDINARY, verified)
    assert not test.conclude([(a, fingers[a]) for a in fitting.active[1:]]).alarm


def test_barred_and_kept_out_actuators_are_neither_touched_nor_brought_into_use(fitting):
    def answer(actuator, _):
        return feel(fitting, actuator, (10, 0))

    finding, outcomes = run(ShiftTest(ESTIMATE, fitting, ORDINARY), answer)
    wanted = {actuator for actuator, _ in outcomes} | set(finding.corrected.active)
    unused = sorted(wanted - set(fitting.active))
    barred = sorted(wanted & set(fitting.active))[:2]
    assert unused
    needs = Needs(tuple(fitting.contact(a)._replace(width_mm=1, height_mm=1) for a in unused))
    finding, outcomes = run(ShiftTest(ESTIMATE, fitting, needs), answer, barred)
    used = {actuator for actuator, _ in outcomes} | set(finding.corrected.active)
    assert not used & {*unused, *barred}


@pytest.mark.parametrize("learnt", [False, True])
def test_a_substitute_site_is_no_shift(learnt):
    truth = np.where(TRUTH == 5, 0, TRUTH).astype(np.int8)
    estimate = Estimate(truth, np.eye(6)[:, truth])
    fitting = assign(estimate, load_board("servo-4x6"), Needs(substitute=True))
    (site,) = fitting.substitutes
    outcomes = [(a, feel(fitting, a, (0, 0), truth)) for a in fitting.active if a != site]
    test = ShiftTest(estimate, fitting, ORDINARY)
    assert not test.conclude(outcomes + [(site, 5 * learnt)] * 3).alarm
    assert test.conclude(outcomes + [(site, 1)] * 3).alarm


def test_an_actuator_that_has_slipped_onto_forbidden_skin_is_not_kept_in_use(fitting):
    def corrected(needs):
        test = ShiftTest(ESTIMATE, fitting, needs)
        return run(test, lambda a, _: feel(fitting, a, (10, 0)))[0].corrected

    actuator = min(set(corrected(ORDINARY).active) & set(fitting.active))
    x_mm, y_mm = fitting.contact(actuator)[:2]
    assert actuator not in corrected(Needs((Patch(x_mm + 12, y_mm, 2, 2),))).active
