"""Weighted term lists, the shipped ones and the user's, made ready for matching."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prep_assets.config.screening import DEFAULT_TERM_WEIGHT, Harm
from prep_assets.errors import PrepError
from prep_assets.stages.screening.matching import TermIndex, index_terms, match_terms
from prep_assets.text.compiled import F64, I64
from prep_assets.text.units import Units

_FOLDER = Path(__file__).with_name("terms")

CATEGORIES = ("pornography", "gambling", "abuse", "advert")
"""Each has a file in terms/, with its terms under these headings."""
WEIGHTS = {"telling": 3.0, "strong": 2.0, "weak": 1.0, "faint": 0.5, "neutral": 0.0, "excusing": -1.0}


class Lexicon(NamedTuple):
    terms: Sequence[str]
    weights: F64
    """A row for each term, and a column for each list."""
    spellings: TermIndex
    term_of_spelling: I64

    def find(self, units: Units) -> tuple[I64, I64]:
        """The first unit and the term of each match."""
        starts, spellings = match_terms(units, self.spellings)
        return starts, self.term_of_spelling[spellings]


@cache
def _traditional_forms() -> dict[str, str]:
    lines = (_FOLDER / "traditional.txt").read_text("utf-8").splitlines()
    return {entry[0]: entry[1:] for line in lines if not line.startswith("#") for entry in line.split()}


def _spellings(term: str) -> Iterator[str]:
    """The term, and its forms in Traditional Chinese."""
    yield term
    forms = _traditional_forms()
    yield from map("".join, islice(product(*(forms.get(character, character) for character in term)), 32))


def _build(lists: Sequence[Mapping[str, float]]) -> Lexicon:
    terms = sorted({term for weights in lists for term in weights})
    term_of = {spelling: number for number, term in enumerate(terms) for spelling in _spellings(term)}
    weights = np.array([[weights.get(term, 0.0) for term in terms] for weights in lists]).T
    return Lexicon(terms, weights, index_terms(list(term_of)), np.array(list(term_of.values()), np.int64))


@cache
def shipped_lexicon() -> Lexicon:
    files = [tomllib.loads((_FOLDER / f"{name}.toml").read_text("utf-8")) for name in CATEGORIES]
    return _build(
        [
            {term.replace("_", " "): WEIGHTS[heading] for heading in file for term in file[heading].split()}
            for file in files
        ]
    )


def list_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a user's list, less blank lines and comments."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise PrepError(f"Cannot read the list {path} as UTF-8 text: {error}") from error
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            yield number, line


def file_versions(paths: Sequence[Path]) -> tuple[tuple[Path, int], ...]:
    """A key under which to keep a parsed list for as long as its files are unchanged."""
    return tuple((path, path.stat().st_ctime_ns if path.exists() else 0) for path in paths)


def user_lexicon(settings: Harm) -> Lexicon:
    return _user_lexicon(tuple(settings.terms.items()), file_versions(settings.term_files))


@lru_cache(maxsize=2)
def _user_lexicon(inline: tuple[tuple[str, float], ...], files: tuple[tuple[Path, int], ...]) -> Lexicon:
    weights: dict[str, float] = {}
    for path, _ in files:
        for number, line in list_lines(path):
            term, _, written = line.partition("\t")
            try:
                weight = float(written or DEFAULT_TERM_WEIGHT)
            except ValueError:
                weight = 0
            if not 0 < weight <= 1:
                raise PrepError(f"{path}, line {number}: after a tab comes a weight above 0 and at most 1.")
            weights[term] = weight
    return _build([weights | dict(inline)])
