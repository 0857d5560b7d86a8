"""What one project's definitions are called. A prefix keeps them apart from a deployment's own."""

from dataclasses import dataclass
from pathlib import Path

import dagster as dg

PIPELINE_JOB, UPDATE_JOB = "pipeline", "update"


@dataclass(frozen=True)
class Names:
    project: Path
    prefix: str | None = None

    def of(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, asset] if self.prefix else [asset])

    @property
    def partitions(self) -> str:
        return self.of("source_batch")

    @property
    def runner(self) -> str:
        return self.of("prep_runner")
