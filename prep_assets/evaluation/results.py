"""What was measured, as `--json` prints it, and the tables that the terminal and the page make of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prep_assets.evaluation.held_out import Passage
from prep_assets.text.compiled import F64

CAVEAT = (
    "A model this small learns little beyond which tokens follow which. It shows whether the files train, "
    "and whether two sets differ grossly; it does not predict which will make the better large model."
)


@dataclass(frozen=True)
class OverSeeds:
    mean: float
    sd: float | None
    seeds: list[float]

    @classmethod
    def of(cls, values: F64 | Sequence[float]) -> Self:
        own = np.asarray(values)
        return cls(float(own.mean()), float(own.std(ddof=1)) if own.size > 1 else None, own.tolist())

    def show(self, style: str) -> str:
        return f"{self.mean:{style}}" + ("" if self.sd is None else f" ± {self.sd:{style.lstrip('+')}}")


def difference(projects: Mapping[str, OverSeeds]) -> OverSeeds | None:
    """The second project less the first, seed by seed."""
    if len(projects) < 2:
        return None
    first, second = projects.values()
    return OverSeeds.of(np.subtract(second.seeds, first.seeds))


@dataclass(frozen=True)
class TextScore:
    text: str
    """`all`, a domain, or the documents that the same projects keep."""
    passages: int
    bytes: int
    projects: dict[str, OverSeeds]
    difference: OverSeeds | None
    frequencies_alone: dict[str, float]
    """What each project's token counts achieve with no model."""


@dataclass(frozen=True)
class ChoiceScore:
    file: str
    questions: int
    chance: float
    chance_error: float
    projects: dict[str, OverSeeds]
    difference: OverSeeds | None


@dataclass(frozen=True)
class Results:
    steps: int
    seeds: int
    tokens_per_model: int
    device: str
    bits_per_byte: list[TextScore]
    choices: list[ChoiceScore]
    held_out_ids: list[str]
    set_aside: dict[str, int]
    warnings: list[str]
    losses: dict[str, list[list[float]]]
    """By project, seed and step, in nats per token."""


def text_scores(
    passages: Sequence[Passage], bits: Mapping[str, F64], baselines: Mapping[str, F64]
) -> list[TextScore]:
    """`bits` has a row for each seed and a column for each passage."""
    sizes = np.array([len(own.text.encode()) for own in passages])
    domains = np.array([own.domain for own in passages])
    keepers = np.array(["kept by both" if own.kept_by[1:] else f"only {own.kept_by[0]}" for own in passages])
    groups = [("all", sizes > 0), *((str(name), domains == name) for name in np.unique(domains))]
    # Text that one project's rules drop favours the other, so it is also shown apart.
    if len(bits) > 1 and (keepers != "kept by both").any():
        groups += [(str(name), keepers == name) for name in np.unique(keepers)]
    scores = []
    for label, chosen in groups:
        size = int(sizes[chosen].sum())
        projects = {name: OverSeeds.of(own[:, chosen].sum(axis=1) / size) for name, own in bits.items()}
        alone = {name: float(own[chosen].sum() / size) for name, own in baselines.items()}
        scores.append(TextScore(label, int(chosen.sum()), size, projects, difference(projects), alone))
    return scores


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str | int]]


def tables(results: Results) -> Iterator[Table]:
    columns = [*results.losses, *(["second less first"] if len(results.losses) > 1 else [])]

    def cells(score: TextScore | ChoiceScore, style: str) -> list[str]:
        change = [score.difference.show(f"+{style}")] if score.difference else []
        return [*(own.show(style) for own in score.projects.values()), *change]

    yield Table(
        "Bits per byte of held-out text (lower is better)",
        ["text", "passages", "bytes", *columns, "token frequencies alone"],
        [
            [
                own.text,
                own.passages,
                own.bytes,
                *cells(own, ".4f"),
                ", ".join(f"{value:.4f}" for value in own.frequencies_alone.values()),
            ]
            for own in results.bits_per_byte
        ],
    )
    if results.choices:
        yield Table(
            "Multiple-choice accuracy (chance with its 95% range)",
            ["file", "questions", *columns, "chance"],
            [
                [
                    own.file,
                    own.questions,
                    *cells(own, ".1%"),
                    f"{own.chance:.1%} ({max(0, own.chance - 1.96 * own.chance_error):.1%}"
                    f" to {min(1, own.chance + 1.96 * own.chance_error):.1%})",
                ]
                for own in results.choices
            ],
        )


def notes(results: Results) -> list[str]:
    aside = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in results.set_aside.items())
    spread = f" Figures are the mean ± the standard deviation of {results.seeds} seeds."
    return [
        f"Each model took {results.steps:,} steps over {results.tokens_per_model:,} tokens, on "
        f"{results.device}.{spread * (results.seeds > 1)}",
        f"The held-out passages come from validation documents. Set aside: {aside or 'none'}.",
        CAVEAT,
    ]
