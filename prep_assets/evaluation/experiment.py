"""A model for each project and seed, all measured on the same passages and questions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from prep_assets.evaluation import training
from prep_assets.evaluation.choices import Question, accuracy, chance
from prep_assets.evaluation.held_out import Passage, held_out
from prep_assets.evaluation.packed import PackedSet
from prep_assets.evaluation.results import ChoiceScore, OverSeeds, Results, difference, text_scores
from prep_assets.evaluation.windows import BATCH, CONTEXT, scoring_windows
from prep_assets.pipeline.progress import Progress
from prep_assets.stages.tokenize.encoding import unrepresented

_FEW_PASSAGES = 20


def evaluate(
    projects: Sequence[PackedSet],
    choices: Mapping[str, Sequence[Question]],
    steps: int,
    seeds: int,
    progress: Progress,
) -> Results:
    passages, set_aside = held_out(projects)
    # Texts to be scored, each with what it follows: first the passages, then each file's options.
    parts = [[("", own.text) for own in passages]]
    parts += [[(own.text, text) for own in file for text in own.continuations()] for file in choices.values()]
    bounds = np.cumsum([len(part) for part in parts])[:-1]
    bits, baselines, losses = {}, {}, {own.name: list[list[float]]() for own in projects}
    for project in projects:
        name, encode = project.name, project.tokenizer.encode
        pairs = [(encode(given).ids, encode(wanted).ids) for part in parts for given, wanted in part]
        windows, costs = scoring_windows(pairs, project.tokenizer.eos_id), -np.log2(project.frequencies())
        baselines[name] = np.array([costs[ids].sum() for _, ids in pairs[: len(passages)]])
        progress.add(name, steps * seeds)
        by_seed = []
        for seed in range(seeds):
            model, own = training.train(project, steps, seed, partial(progress.advance, name))
            losses[name].append(own)
            by_seed.append(training.bits(model, windows, len(pairs)))
        bits[name] = np.split(np.stack(by_seed), bounds, axis=1)
        progress.finish(name)

    choice_scores = []
    for part, (file, questions) in enumerate(choices.items(), 1):
        found = {
            name: OverSeeds.of([accuracy(questions, row) for row in own[part]]) for name, own in bits.items()
        }
        choice_scores.append(ChoiceScore(file, len(questions), *chance(questions), found, difference(found)))
    return Results(
        steps=steps,
        seeds=seeds,
        tokens_per_model=steps * BATCH * CONTEXT,
        device=training.best_device(),
        bits_per_byte=text_scores(passages, {name: own[0] for name, own in bits.items()}, baselines),
        choices=choice_scores,
        held_out_ids=[own.id for own in passages],
        set_aside=dict(sorted(set_aside.items())),
        warnings=list(_warnings(projects, passages, steps * BATCH * CONTEXT)),
        losses=losses,
    )


def _warnings(projects: Sequence[PackedSet], passages: Sequence[Passage], tokens: int) -> Iterator[str]:
    domains = [own.domain for own in passages]
    mixed = {domain for own in projects for domain in own.domains}
    if few := [f"{own} {count}" for own in sorted(mixed) if (count := domains.count(own)) < _FEW_PASSAGES]:
        yield f"Some domains have few held-out passages ({', '.join(few)}). Raise `pack.validation` for more."
    for own in projects:
        if tokens > 1.5 * own.tokens.size:
            yield (
                f"{own.name} has only {own.tokens.size:,} training tokens, so the model saw each "
                f"{tokens / own.tokens.size:.0f} times and may have learnt them by heart. Lower `--steps`."
            )
        if lost := unrepresented(pa.array([passage.text for passage in passages]), own.tokenizer):
            yield (
                f"The tokenizer of {own.name} cannot give back {lost:,} characters of the held-out text. Its "
                "model does not pay for those, so its bits per byte are too low to compare."
            )
