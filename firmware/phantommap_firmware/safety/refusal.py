"""How a guard turns a request down."""


class Refused(Exception):
    """Its arguments are a `Refusal` and, for some, a detail."""
