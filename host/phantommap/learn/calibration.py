"""The ask and tell loop around a method."""

from collections.abc import Iterable
from typing import Any

from phantommap.errors import PhantomMapError
from phantommap.learn.names import SVM_METHODS
from phantommap.learn.questions import Estimate, Method, Observation, Probe, Surface
from phantommap.maps.fingers import FINGERS
from phantommap_protocol.codes import MAX_SITES


class Calibration:
    """Finds one person's map: `ask`, touch them, `tell`, and in the end `estimate`.

    `surface` and `observations` may be replaced between questions, to move the array, to undo or to
    resume. `prior` is an earlier map to start from. Further `options` go to the SVM methods.
    """

    def __init__(
        self,
        method: str = "adaptive",
        max_sites: int = 1,
        max_answers: int = 100,
        seed: int = 0,
        *,
        surface: Surface | None = None,
        prior: Estimate | None = None,
        until_error_percent: float | None = None,
        **options: Any,
    ) -> None:
        if not 1 <= max_sites <= MAX_SITES:
            raise PhantomMapError(f"A question has 1 to {MAX_SITES} sites, not {max_sites}.")
        if max_answers < 1:
            raise PhantomMapError(f"A map needs at least 1 answer, not {max_answers}.")
        if method != "adaptive" and (prior is not None or until_error_percent is not None):
            raise PhantomMapError(
                "Only the adaptive method can start from an earlier map or stop at an expected "
                "error. Use that method, or leave those settings out."
            )
        self.method = _make_method(method, max_sites, max_answers, seed, prior, options)
        self.max_answers = max_answers
        self.until_error_percent = until_error_percent
        self.surface = surface or Surface()
        self.observations: list[Observation] = []
        self._asked: Probe | None = None

    def ask(self) -> Probe | None:
        """The next question, or None at the end. Asking again before `tell` gives the same one."""
        finished = len(self.observations) >= self.max_answers or self._precise_enough()
        self._asked = None if finished else self.method.propose(self.surface, self.observations)
        return self._asked

    def tell(self, fingers: Iterable[int] | None) -> None:
        """The fingers felt, 1-5: a set, or a list with the strongest first. None means unsure."""
        if self._asked is None:
            raise PhantomMapError("There is no question to answer. Call ask() before tell().")
        felt = None
        if fingers is not None:
            named = list(dict.fromkeys(fingers))
            if not all(finger in FINGERS for finger in named):
                raise PhantomMapError(
                    f"Fingers are 1 (thumb) to 5 (little), not {named}. For none, tell(set())."
                )
            felt = tuple(map(int, named))
        self.observations.append(Observation(self._asked, felt))
        self._asked = None

    def estimate(self) -> Estimate:
        """The map from the answers so far."""
        return self.method.estimate(self.surface, self.observations)

    def _precise_enough(self) -> bool:
        if self.until_error_percent is None or not self.observations:
            return False
        estimate = self.estimate()
        expected = estimate.expected_error_percent
        return not estimate.doubt and expected is not None and expected <= self.until_error_percent


def _make_method(
    name: str,
    max_sites: int,
    max_answers: int,
    seed: int,
    prior: Estimate | None,
    options: dict[str, Any],
) -> Method:
    # Imported here because scikit-learn takes a second to load, and the default does without it.
    if name in SVM_METHODS:
        from phantommap.learn.svm.method import make_method

        return make_method(name, max_answers=max_answers, seed=seed, **options)
    if name != "adaptive":
        known = ", ".join(("adaptive", *SVM_METHODS))
        raise PhantomMapError(f"There is no method {name!r}. Choose from {known}.")
    if options:
        raise PhantomMapError(
            f"The adaptive method has no setting {', '.join(options)}. Choose an SVM method, "
            "or leave the setting out."
        )
    from phantommap.learn.adaptive.method import AdaptiveMethod

    return AdaptiveMethod(max_sites=max_sites, max_answers=max_answers, seed=seed, prior=prior)
