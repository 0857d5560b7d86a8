"""Chat logs and questions with answers, as plain text. No chat template: this is pre-training data."""

import re
from typing import Any

import orjson

_SPEAKER_KEYS = ("role", "from", "speaker", "author", "name")
_WORDS_KEYS = ("content", "value", "text", "message", "utterance")
_ROLES = {"user": "User", "human": "User", "assistant": "Assistant", "gpt": "Assistant", "system": "System"}
_MARKDOWN_BLOCK = re.compile(r"```|~~~|#{1,6} |[-*>|] |\d+\. |\s")


def _words(value: Any, depth: int = 0) -> str:
    """The text in a string, a list of parts or an object. Images and tool calls have none."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and depth < 4:
        # SQuAD-style sets repeat an answer once for each person who gave it.
        return "\n\n".join(filter(None, dict.fromkeys(_words(part, depth + 1) for part in value)))
    if isinstance(value, dict) and depth < 4:
        return _words(next((value[key] for key in _WORDS_KEYS if value.get(key)), None), depth + 1)
    return str(value) if isinstance(value, int | float) else ""


def _turn(turn: Any) -> str:
    words = _words(turn).strip("\n")
    if not words.strip() or not isinstance(turn, dict):
        return words
    speaker = next((turn[key] for key in _SPEAKER_KEYS if turn.get(key) and isinstance(turn[key], str)), None)
    if speaker is None:
        return words
    # A fence, a heading or a list counts only at the start of a line.
    gap = "\n" if _MARKDOWN_BLOCK.match(words) else " "
    return f"{_ROLES.get(speaker.lower(), speaker)}:{gap}{words}"


def render_chat(values: list[Any]) -> str | None:
    turns = values[0]
    if isinstance(turns, str):  # in CSV, a list is written as JSON
        try:
            turns = orjson.loads(turns)
        except orjson.JSONDecodeError:
            return str(turns)
    if not isinstance(turns, list):
        return None
    return "\n\n".join(turn for turn in map(_turn, turns) if turn.strip()) or None


def render_answers(values: list[Any]) -> str | None:
    """The parts of the question, then the answer, which is the last value."""
    parts = [_words(value).strip("\n") for value in values]
    return "\n\n".join(part for part in parts if part.strip()) if parts[-1].strip() else None
