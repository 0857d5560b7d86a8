"""The two ways in which work is refused: for the whole run, or for one document."""


class PrepError(Exception):
    """A fault that the user can mend. Its message is shown as it is, with no traceback."""


class Dropped(Exception):
    """One document cannot be used. It is recorded with this reason, and the rest go on."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
