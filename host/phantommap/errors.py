"""The error that users see."""


class PhantomMapError(Exception):
    """Something that the user can put right. The message names the cause and the next step.

    It names no command-line flag. `option` is the parameter that settles it, such as "side": a
    command that has a flag for that parameter adds it to the message.
    """

    def __init__(self, message: str = "", *, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
