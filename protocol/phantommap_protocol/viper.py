"""The names that MicroPython's compiler gives a meaning to, for code that CPython runs too.

The compiler acts on the two decorators, `const(...)` and the casts by their spelling, and never
looks them up. CPython does, and gets functions that change nothing. So a buffer must already have
its pointer's width, and a value must be masked before it is stored. A viper function cannot be
annotated with `None` or a class, so it returns an `int` and takes an `object`. A negative number
that is stored through a `ptr32` reads back as positive on a 64-bit computer.

In code that must not allocate, assign at most three names at once: four make a tuple.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def const(value: int) -> int:
    return value


class micropython:
    @staticmethod
    def viper(function: "Function") -> "Function":
        return function

    @staticmethod
    def native(function: "Function") -> "Function":
        return function


ptr8: "Any" = const
ptr16: "Any" = const
ptr32: "Any" = const
uint = int
