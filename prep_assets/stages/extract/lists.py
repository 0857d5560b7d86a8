"""Nested HTML lists from formats that give each item a depth instead of a parent."""

_DEEPEST = 12


class ListNesting:
    def __init__(self) -> None:
        self.open: list[tuple[int, str]] = []

    def item(self, depth: int, number: int | None = None) -> str:
        """The tags that begin an item, which is a bullet unless it has a number."""
        depth, tag = min(depth, _DEEPEST), "ul" if number is None else "ol"
        tags = ""
        while self.open and self.open[-1][0] >= depth and self.open[-1] != (depth, tag):
            tags += f"</li></{self.open.pop()[1]}>"
        if self.open and self.open[-1] == (depth, tag):
            tags += "</li>"
        else:
            self.open.append((depth, tag))
            tags += f"<{tag}>"
        return tags + ("<li>" if number is None else f'<li value="{number}">')

    def close(self) -> str:
        tags = "".join(f"</li></{tag}>" for _, tag in reversed(self.open))
        self.open.clear()
        return tags
