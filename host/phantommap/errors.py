"""The error that users see."""


class PhantomMapError(Exception):
    """Something that the user can put right. The message names the cause and the next step."""
