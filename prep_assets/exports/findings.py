"""The checks of the written files, and what each found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from prep_assets.config.training import GateCheck

CHECKS: dict[GateCheck, str] = {
    "markup": "documents that are largely markup or symbols",
    "personal_data": "documents with unmasked personal data",
    "valid_json": "lines that are not valid JSON rows, or documents that are missing from them",
    "row_length": "rows longer than seq_len",
    "token_ids": "documents with ids outside the vocabulary",
    "eos_count": "documents that do not end in exactly one EOS",
    "shares": "domains that miss their planned tokens",
}
_MOST_EXAMPLES = 10


class Finding(NamedTuple):
    faults: int
    examples: list[str]

    @classmethod
    def of(cls, faults: Iterable[str]) -> "Finding":
        distinct = list(dict.fromkeys(faults))
        return cls(len(distinct), distinct[:_MOST_EXAMPLES])

    def describe(self, check: GateCheck) -> str:
        more = ", …" if self.faults > len(self.examples) else ""
        return f"{check}: {self.faults:,} {CHECKS[check]}: {', '.join(self.examples)}{more}"


Findings = dict[GateCheck, Finding]


def merge(parts: Iterable[Mapping[Any, Sequence[Any]]]) -> Findings:
    """Also of findings as JSON holds them. A check that no part ran is left out."""
    merged: Findings = {}
    for part in parts:
        for check, (faults, examples) in part.items():
            before = merged.get(check, Finding(0, []))
            merged[check] = Finding(before.faults + faults, (before.examples + examples)[:_MOST_EXAMPLES])
    return {check: merged[check] for check in CHECKS if check in merged}
