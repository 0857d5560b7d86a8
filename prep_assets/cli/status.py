"""`prep status`."""

from argparse import Namespace
from collections import Counter
from itertools import groupby

from prep_assets.cli.terminal import print_json, print_table, reasons, say
from prep_assets.insight.health import all_warnings
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.status import statuses

_MOST_NAMED = 5


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    found = statuses(corpus)
    if options.json:
        print_json(found)
        return
    rows = []
    for asset, group in groupby(found, lambda own: own.asset):
        own = list(group)
        states = Counter(each.state for each in own)
        state = (
            ", ".join(f"{count} {name}" for name, count in states.items())
            if own[0].partition
            else own[0].state
        )
        dropped = sum((Counter(each.dropped) for each in own), Counter[str]())
        counts = [sum(each.rows_in for each in own) or None, sum(each.rows_out for each in own) or None]
        rows.append([asset, state, *counts, reasons(dict(dropped.most_common()))])
    print_table(["asset", "state", "rows in", "kept", "dropped"], rows)
    causes: dict[tuple[str, str, str], list[str]] = {}
    for each in found:
        # What only waits for an earlier asset has nothing of its own to tell.
        if each.why and not each.why.startswith("waits for"):
            causes.setdefault((each.asset, each.state, each.why), []).extend(
                [each.partition] if each.partition else []
            )
    for (asset, state, why), keys in causes.items():
        named = ", ".join(keys[:_MOST_NAMED]) + (
            f" and {len(keys) - _MOST_NAMED} more" if len(keys) > _MOST_NAMED else ""
        )
        say(f"{state}: {asset}{f' of {named}' if keys else ''}: {why}", "red" if state == "failed" else "")
    for warning in all_warnings(corpus):
        say(f"warning: {warning}", "yellow")
