"""A project as tests drive it, and made-up text that passes the default rules."""

import hashlib
import json
import random
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from prep_assets.errors import PrepError
from prep_assets.insight.rows import stored_shards, tables
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.graph import with_ancestors
from prep_assets.pipeline.progress import Progress
from prep_assets.pipeline.runner import Runner

SAMPLE = Path(__file__).parents[1] / "data"


@cache
def sentences(language):
    text = "\n".join(path.read_text() for path in sorted((SAMPLE / "inputs").glob("[nep]*/*/*")))
    pattern = {
        "en": r"(?<![\w,] )[A-Z][a-z ,]{40,200}\.",
        "zh": r"(?<![\u4e00-\u9fff，])[\u4e00-\u9fff，]{20,80}。",
    }[language]
    return sorted(set(re.findall(pattern, text.replace("\\n", "\n"))))


def prose(seed, language="en", paragraphs=3):
    """A document of real sentences. Those of different seeds are no near duplicates."""
    rng, joiner = random.Random(f"{seed} {language}"), " " * (language == "en")
    pool = []
    while len(pool) < 3 * paragraphs:
        pool += rng.sample(sentences(language), len(sentences(language)))
    return "\n\n".join(joiner.join(pool[3 * at : 3 * at + 3]) for at in range(paragraphs))


class Project:
    def __init__(self, folder, engine, name="prep.yaml"):
        self.folder, self.engine, self.file = Path(folder), engine, Path(folder) / name
        if not self.file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            # `prose` draws on so few sentences that any of them would count as a template.
            self.file.write_text("sources: {}\ndedup: {templates: false}\npack: {seq_len: 32}\n")

    @property
    def corpus(self):
        return Corpus.open(self.file)

    @property
    def out(self):
        return self.corpus.output.folder

    @property
    def manifest(self):
        return json.loads((self.out / "manifest.json").read_text())

    def set(self, place, value):
        """Edit one setting, named like `sources.news.rules.min_chars`."""
        settings = group = yaml.safe_load(self.file.read_text())
        *parents, name = place.split(".")
        for parent in parents:
            group = group.setdefault(parent, {})
        group[name] = value
        self.file.write_text(yaml.safe_dump(settings, allow_unicode=True))
        return self

    def add(self, key, rows, **settings):
        """Write the batch `source/batch` from texts or rows, and name its source in the project file."""
        path = self.folder / "inputs" / key / "part.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            "".join(json.dumps({"text": row} if isinstance(row, str) else row) + "\n" for row in rows)
        )
        source = key.split("/")[0]
        for name, value in {"path": f"inputs/{source}", **settings}.items():
            self.set(f"sources.{source}.{name}", value)
        return self

    def run(self, until="training_set"):
        """What `prep run --json` would report as computed, with no Dagster and no start-up."""
        corpus = self.corpus
        runner = Runner(corpus, self.engine, Progress())
        for _ in runner.update(with_ancestors(until)):
            pass
        if runner.failures:
            raise PrepError("\n".join(own.summary for own in runner.failures))
        return runner.computed

    def cli(self, *arguments, check=True):
        command = [sys.executable, "-m", "prep_assets", *map(str, arguments), "-p", str(self.file)]
        result = subprocess.run(command, capture_output=True, text=True, check=False, timeout=280)
        assert "Traceback" not in result.stderr, result.stderr
        assert not check or result.returncode == 0, result.stderr
        return result

    def rows(self, asset, source=None, dropped=False):
        found = tables(stored_shards(self.corpus, asset, source), asset, dropped=dropped)
        return [row for table in found for row in table.to_pylist()]

    def texts(self, asset, source=None):
        return [row["text"] for row in self.rows(asset, source)]

    def output_digests(self):
        files = (path for path in self.out.rglob("*") if path.is_file() and path.name != ".prep-output")
        return {
            path.relative_to(self.out).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in files
        }

    def packed(self, split="train"):
        return np.concatenate([np.load(path) for path in sorted(self.out.glob(f"packed/{split}-*.npy"))])

    def index(self, split="train"):
        paths = sorted(self.out.glob(f"index/{split}-*.parquet"))
        return pa.concat_tables(map(pq.read_table, paths)).to_pylist() if paths else []
