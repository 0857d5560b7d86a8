"""Multiple-choice files, in the layouts of CMMLU, C-Eval, MMLU, ARC and HellaSwag among others."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep_assets.errors import PrepError
from prep_assets.stages.screening.rows import read_rows

_QUESTION = ("question", "query", "prompt", "ctx", "goal", "问题", "题目")
_OPTION_LISTS = ("choices", "options", "endings", "选项")
_OPTION = re.compile(r"(?:option|choice|选项)[_ ]?([a-j\d])|([a-j])|sol(\d)")
_ANSWER = ("answer", "answerkey", "answer_key", "label", "gold", "答案")
_LAYOUT = "Each row needs `question`, then `A`, `B`, ... or a list `choices`, and `answer`."


class Question(NamedTuple):
    text: str
    options: list[str]
    answer: int

    def continuations(self) -> list[str]:
        """Each option as it would follow the question. A tiny model cannot connect a letter with one."""
        space = " " if self.text[-1] < "\u2e80" and not self.text[-1].isspace() else ""  # none after CJK
        return [space + option for option in self.options]


def _by_label(answer: str, options: dict[str, str]) -> int | None:
    label = answer.lower().strip("().")
    return list(options).index(label) if label in options else None


def _by_number(answer: str, options: dict[str, str]) -> int | None:
    return int(answer) if answer.isdecimal() and int(answer) < len(options) else None


def _by_text(answer: str, options: dict[str, str]) -> int | None:
    return list(options.values()).index(answer) if answer in options.values() else None


# An answer of `1` can mean three things, so a file is read in the first way that fits all its rows.
_READINGS: tuple[Callable[[str, dict[str, str]], int | None], ...] = (_by_label, _by_number, _by_text)


def read_questions(path: Path) -> list[Question]:
    try:
        rows = read_rows(path, _QUESTION, "")
    except PrepError as error:  # its advice names a setting, and this command has none
        raise PrepError(f"{str(error).partition(' Name the field')[0]} {_LAYOUT}") from None
    options, answers = [], []
    for line, _, fields in rows:
        row = {name.strip().lower(): value for name, value in fields.items()}
        options.append(_options(row))
        answers.append(next((text for name in _ANSWER if (text := _text(row.get(name)))), ""))
        if len(options[-1]) < 2 or not answers[-1]:
            missing = "no answer" if options[-1].keys() and not answers[-1] else "fewer than two options"
            raise PrepError(f"{path}, line {line}: {missing}. {_LAYOUT}")
    best = min(
        (list(map(reading, answers, options)) for reading in _READINGS), key=lambda own: own.count(None)
    )
    questions = []
    for (line, text, _), own, written, answer in zip(rows, options, answers, best, strict=True):
        if answer is None:
            raise PrepError(
                f"{path}, line {line}: the answer `{written}` is none of the options. Give each answer as "
                "its letter, or each as its number from 0, or each as its text."
            )
        if not list(own.values())[answer]:
            raise PrepError(f"{path}, line {line}: the answer `{written}` is an empty option.")
        texts = list(own.values())
        questions.append(Question(text, list(filter(None, texts)), sum(map(bool, texts[:answer]))))
    return questions


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()


def _options(row: dict[str, Any]) -> dict[str, str]:
    """By label, in order. Empty ones keep their place, since the answer may be a number."""
    pairs: Any
    match next((row[name] for name in _OPTION_LISTS if name in row), None):
        case {"label": list(labels), "text": list(texts)}:
            pairs = zip(labels, texts, strict=False)
        case dict(by_label):
            pairs = by_label.items()
        case list(entries) if all(isinstance(own, dict) for own in entries):
            pairs = ((own.get("label"), own.get("text")) for own in entries)
        case list(texts):
            pairs = zip(ascii_lowercase, texts, strict=False)
        case _:
            named = (match for name in sorted(row) if (match := _OPTION.fullmatch(name)))
            pairs = ((own[1] or own[2] or own[0], row[own[0]]) for own in named)
    return {_text(label).lower(): _text(text) for label, text in pairs}


def chance(questions: Sequence[Question]) -> tuple[float, float]:
    """The accuracy of guessing, and its standard error over so many questions."""
    odds = np.array([1 / len(own.options) for own in questions])
    return float(odds.mean()), float(np.sqrt((odds * (1 - odds)).sum()) / odds.size)


def accuracy(questions: Sequence[Question], bits: NDArray[np.float64]) -> float:
    """`bits` is the cost of each option of each question. The least per byte wins, and a tie is shared."""
    sizes = [len(text.encode()) for own in questions for text in own.continuations()]
    rates = np.split(bits / sizes, np.cumsum([len(own.options) for own in questions])[:-1])
    winners = (np.isclose(own, own.min(), rtol=1e-6) for own in rates)
    return float(np.mean([won[own.answer] / won.sum() for own, won in zip(questions, winners, strict=True)]))
