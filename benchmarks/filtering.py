"""Every bar of deduplication and filtering, in one table.

    python -m benchmarks.filtering SHARED [PROJECT]

The first rows follow the clean sources through a real run with default rules. PROJECT is a folder in which to
keep that run; without it, a temporary one.
"""

import ast
import json
import sys
import tempfile
from pathlib import Path

import pandas as pd

import prep_assets
from benchmarks import duplicates, privacy, quality, screening
from benchmarks.runs import prep, print_table

CLEAN = {
    "97%": (
        "wiki_zh",
        "news_zh",
        "news_en",
        "legal_zh/laws",
        "books_zh/luxun",
        "books_zh/novels",
        "web_zh/batch-2",
    ),
    "92%": ("books_zh/classical", "legal_zh/contracts", "dialogue_zh/kdconv", "code"),
    "all": ("books_en",),
}


def tree_without_strings(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            node.value = ""
    return ast.dump(tree)


def retention(project: Path) -> list[tuple[str, str, str]]:
    def load(asset: str, source: str, dropped: bool = False) -> pd.DataFrame:
        return (
            prep_assets.load_table(asset, project, source=source, dropped=dropped).to_pandas().set_index("id")
        )

    def visible(texts: pd.Series) -> int:
        return sum(len("".join(text.split())) for text in texts)

    found = []
    for bar, sources in CLEAN.items():
        for source in sources:
            # A page's input is its extracted text, and a text's is the text itself.
            given, kept, copies = (
                load("raw_snapshot", source),
                load("filtered_set", source),
                load("deduped_set", source, True),
            )
            given = given.drop(copies.index[copies["reason"].str.endswith("duplicate")])
            given = given[given["text"].str.len() >= 50]
            kept = kept[kept.index.isin(given.index)]
            characters = visible(kept["text"]) / visible(given["text"])
            shares = f"{len(kept) / len(given):.1%} of {len(given):,}; {characters:.1%}"
            found.append((f"{source} kept, of documents; of visible characters", bar, shares))
            if source == "code":
                files = kept.index[given.loc[kept.index, "path"].str.endswith(".py")]
                same = sum(
                    tree_without_strings(given.at[own, "text"]) == tree_without_strings(kept.at[own, "text"])
                    for own in files
                )
                found.append(
                    ("Kept Python files with the same syntax tree", "all", f"{same} of {len(files)}")
                )
    return found


def main() -> None:
    shared = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as temporary:
        project = Path(sys.argv[2] if len(sys.argv) > 2 else temporary)
        if not (project / "prep.yaml").exists():
            (project / "prep.yaml").write_text(json.dumps({"extends": str(shared / "corpus" / "prep.yaml")}))
        prep(project, "run", "--until", "filtered_set")
        rows = retention(project)
    for part in (duplicates, quality, screening, privacy):
        rows += part.rows(shared)
    print_table(["Measure", "Bar", "Measured"], rows)


if __name__ == "__main__":
    main()
