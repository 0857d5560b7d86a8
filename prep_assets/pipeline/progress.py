"""How a run tells whoever is watching what it is doing."""


class Progress:
    """Says nothing. The command line has one that draws bars. Methods are called from any thread."""

    def add(self, asset: str, tasks: int) -> None:
        """More tasks have been handed to the engine."""

    def advance(self, asset: str) -> None:
        """One of them has ended."""

    def finish(self, asset: str) -> None:
        """No more will come."""

    def say(self, message: str) -> None:
        """Something worth a line of its own."""
