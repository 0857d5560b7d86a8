"""`prep forget`."""

from argparse import Namespace

from prep_assets.cli.terminal import note, say, size
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.housekeeping import erase, forget
from prep_assets.pipeline.locking import exclusive


def execute(options: Namespace) -> None:
    corpus, named = Corpus.open(options.project), ", ".join(options.partitions)
    with exclusive(corpus, note):
        forget(corpus, options.partitions, undo=options.undo)
        if options.delete:
            say(
                f"Withdrew {named}, and deleted {size(erase(corpus, options.partitions))} of snapshots and results."
            )
        elif options.undo:
            say(f"Took {named} back in.")
        else:
            say(f"Withdrew {named}. Nothing was deleted, and `prep forget --undo` takes it back in.")
    say("`prep run` brings the training set up to date.")
