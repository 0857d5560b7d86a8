"""`prep gc`."""

from argparse import Namespace

from prep_assets.cli.terminal import note, say, size
from prep_assets.pipeline.corpus import Corpus
from prep_assets.pipeline.housekeeping import remove, size_of, unused_folders
from prep_assets.pipeline.locking import exclusive


def execute(options: Namespace) -> None:
    corpus = Corpus.open(options.project)
    with exclusive(corpus, note):
        folders = unused_folders(corpus)
        freed = size_of(folders) if options.dry_run else remove(folders)
    say(f"{'Would free' if options.dry_run else 'Freed'} {size(freed)} in {len(folders):,} old versions.")
