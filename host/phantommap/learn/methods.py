"""From a method's name to the method."""

import importlib
import inspect
import sys
from typing import Any

from phantommap.errors import PhantomMapError
from phantommap.learn.names import SVM_METHODS
from phantommap.learn.questions import Method


def make_method(name: str, settings: dict[str, Any], options: dict[str, Any]) -> Method:
    """`name` is "adaptive", one of `SVM_METHODS`, or "module:Class".

    A class is given those of the session's `settings` that it names, and all the `options`.
    """
    # Imported here because scikit-learn takes a second to load, and the default does without it.
    if name in SVM_METHODS:
        from phantommap.learn.svm.method import make_method as make_svm

        return make_svm(name, settings["max_answers"], settings["seed"], **options)
    made_by = method_class(
        "phantommap.learn.adaptive.method:AdaptiveMethod" if name == "adaptive" else name
    )
    signature = inspect.signature(made_by)
    takes_any = any(each.kind == each.VAR_KEYWORD for each in signature.parameters.values())
    if unknown := [key for key in options if key not in signature.parameters and not takes_any]:
        raise PhantomMapError(
            f"The {name} method has no setting {', '.join(unknown)}. Choose an SVM method, "
            "or leave the setting out."
        )
    given = {key: settings[key] for key in settings if takes_any or key in signature.parameters}
    try:
        signature.bind(**given | options)
    except TypeError as error:
        raise PhantomMapError(
            f"{name} cannot be made: {error}. It can be given {', '.join(settings)}.",
            option="method",
        ) from error
    return made_by(**given | options)


def method_class(name: str) -> type:
    """The class that "module:Class" names.

    A session's file may hold the name, so nothing is imported from the working folder unless the
    user has put it on Python's path, and nothing is called that is not a method.
    """
    module, _, attribute = name.partition(":")
    parts = module.split(".")
    plain = all(part.isidentifier() and not part.startswith("__") for part in [*parts, attribute])
    if not plain or parts[0] in sys.stdlib_module_names:
        known = ", ".join(("adaptive", *SVM_METHODS))
        raise PhantomMapError(
            f"There is no method {name!r}. Choose from {known}, or give your own as module:Class.",
            option="method",
        )
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except (ImportError, SyntaxError) as error:
        raise PhantomMapError(
            f"The method {name} cannot be loaded: {error}. Install its module, or name its folder "
            "in PYTHONPATH (PYTHONPATH=. for this folder).",
            option="method",
        ) from error
    if not (inspect.isclass(found) and is_method(found)):
        raise PhantomMapError(
            f"{module} has no class {attribute} with `propose` and `estimate`. Check the name.",
            option="method",
        )
    return found


def is_method(value: object) -> bool:
    return all(callable(getattr(value, name, None)) for name in ("propose", "estimate"))
