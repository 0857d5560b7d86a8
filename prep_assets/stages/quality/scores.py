"""Every rule, language and perplexity score of a column of texts. No verdicts: see `verdicts`."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.stages.quality import census as sorts
from prep_assets.stages.quality import code
from prep_assets.stages.quality.language import Detector, detect_languages, detect_scripts, identify
from prep_assets.stages.quality.perplexity import Models, perplexities, shipped_models
from prep_assets.stages.quality.prose import Prose, find_prose
from prep_assets.stages.quality.repetition import (
    count_keywords,
    count_repeated_lines,
    count_repeated_ngrams,
    count_repeated_passages,
)
from prep_assets.stages.quality.sentences import count_sentence_units, is_verse, word_roles
from prep_assets.stages.quality.tokens import sample_tokens, sketch
from prep_assets.stages.quality.word_order import word_orders
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F64, I32, Bools
from prep_assets.text.markdown import TABLE, Lines, split_lines
from prep_assets.text.units import HAS_DIGIT, Units, split_units

_SHARES = (
    "garbled rare_han encoded minified data link symbol digit repeated_char repeated_line repeated_ngram "
    "repeated_passage keyword list function_word"
)
SCHEMA = pa.schema(
    [
        ("language", pa.string()),
        ("script", pa.string()),
        ("chars", pa.int64()),
        ("verse_chars", pa.int64()),
        ("letters", pa.int64()),
        ("generated_marks", pa.int64()),
        *((f"{name}_share", pa.float64()) for name in _SHARES.split()),
        ("letter_order", pa.float64()),
        ("word_order", pa.float64()),
        ("perplexity", pa.float64()),
    ]
)

Columns = dict[str, Any]
"""Scores by name, with NaN or None where one does not apply."""

_SAMPLED_UNITS = 320
_FEWEST_UNITS = 50  # for a share of function words to mean anything
_PLAINLY_ENGLISH = 0.11  # as a share of telltale words, of which English has about 0.17
_FEWEST_LETTERS = 30  # of prose, for a text to have its prose's language
_FORGIVEN = 3  # broken or rare characters, so that one slip cannot condemn a short text


def measure(
    column: pa.Array,
    units: Units,
    *,
    is_code: bool,
    paths: pa.Array | None = None,
    detector: Detector = "auto",
    models: Models | None = None,
) -> pa.Table:
    """One row of SCHEMA for each text, with null where a score does not apply."""
    if is_code:
        paths = pa.nulls(len(column), pa.string()) if paths is None else paths.cast(pa.string())
        scores = _code_scores(column, units, paths, detector)
    else:
        scores = _prose_scores(Texts.of(column), units, detector, models or {})
    scores["chars"] = pc.utf8_length(column)
    if not is_code:
        scores["verse_chars"] = pc.if_else(is_verse(column), scores["chars"], None)
    nulls = [None] * len(column)
    arrays = [pa.array(scores.get(field.name, nulls), field.type, from_pandas=True) for field in SCHEMA]
    return pa.Table.from_arrays(arrays, schema=SCHEMA)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> F64:
    return np.asarray(np.clip(part / np.maximum(whole, 1), 0, 1), np.float64)


def _code_scores(column: pa.Array, units: Units, paths: pa.Array, detector: Detector) -> Columns:
    texts = Texts.of(column)
    sizes, unit_counts = np.diff(texts.offsets), np.diff(units.bounds)
    machine = code.count_machine_bytes(texts, texts, split_lines(texts))
    figures = np.diff(np.searchsorted(np.flatnonzero(units.flags & HAS_DIGIT), units.bounds))
    scores: Columns = {
        "garbled_share": _character_scores(sorts.take_census(texts))["garbled_share"],
        "encoded_share": _share(machine.encoded, sizes),
        "minified_share": _share(machine.minified + machine.endless, sizes),
        "data_share": np.where(code.is_data_dump(paths, sizes), 1.0, _share(figures, unit_counts + 100)),
        "repeated_passage_share": _share(count_repeated_passages(units), unit_counts),
    }
    rows = np.flatnonzero(code.is_prose(paths, machine, sizes))
    if rows.size:
        strays = Texts.of(column.take(rows))
        for name, values in _prose_scores(strays, split_units(strays), detector, {}).items():
            if name not in ("language", "script", "perplexity"):
                scores.setdefault(name, np.full(len(column), np.nan))[rows] = values
    marks = code.count_generated_marks(column, paths)
    return scores | {"language": ["code"] * len(column), "generated_marks": marks}


def _prose_scores(texts: Texts, units: Units, detector: Detector, models: Models) -> Columns:
    sizes, lines = np.diff(texts.offsets), split_lines(texts)
    prose = find_prose(texts, lines, units)
    census = sorts.take_census(prose.texts)
    machine = code.count_machine_bytes(texts, prose.texts, lines)
    scores = _character_scores(census) | _unit_scores(prose)
    is_plainly_english = (scores.pop("telltale_share") > _PLAINLY_ENGLISH) & ~np.isnan(scores["letter_order"])
    languages, scripts, is_certain = _languages(texts, lines, prose, census, is_plainly_english, detector)
    scores |= {
        "language": languages,
        "script": scripts,
        "encoded_share": _share(machine.encoded, sizes),
        "minified_share": _share(machine.minified, sizes),
        "link_share": _share(prose.link_bytes, sizes),
        **_model_scores(prose, units, languages, models),
    }
    # Real words need no test of their letters, which pinyin or a sum about "sheep" and "weeks" would fail.
    has_real_words = np.where(languages == "en", scores["word_order"] > 0, is_certain)
    scores["letter_order"][has_real_words] = np.nan
    scores["function_word_share"][languages != "en"] = np.nan
    # A few captions between fences and tables say nothing about the whole.
    for name in ("letter_order", "function_word_share", "word_order"):
        scores[name][prose.spared_units > np.diff(prose.units.bounds)] = np.nan
    return scores


def _languages(
    texts: Texts, lines: Lines, prose: Prose, census: I32, is_plainly_english: Bools, detector: Detector
) -> tuple[NDArray[np.object_], NDArray[np.object_], Bools]:
    """A text has its prose's language. With next to no prose, it has its tables' language, or is code."""
    found, is_certain = identify(prose.texts, census, is_plainly_english, detector)
    languages, scripts = np.array(found, object), np.array(detect_scripts(census, found), object)
    letters = census[:, sorts.LETTERS].sum(1)
    bare = np.flatnonzero((letters < _FEWEST_LETTERS) & (census[:, sorts.SPARED] > 4 * letters))
    if bare.size:
        whole = Texts.of(texts.to_arrow().take(bare))
        census = sorts.take_census(whole)
        has_table = np.diff(np.searchsorted(np.flatnonzero(lines.kinds == TABLE), lines.bounds))[bare] > 0
        census[~has_table] = 0  # nothing to detect
        found = np.where(has_table, detect_languages(whole, census, detector), "code").tolist()
        languages[bare], scripts[bare] = found, detect_scripts(census, found)
    return languages, scripts, is_certain


def _character_scores(census: I32) -> Columns:
    counts = census.T.astype(np.float64)
    letters = counts[sorts.LETTERS].sum(0)
    whole = counts[sorts.VISIBLE].sum(0) + counts[sorts.SPARED]
    symbols = counts[[sorts.SYMBOL, sorts.LATIN1_SYMBOL, sorts.STRAY_PUNCTUATION]].sum(0)
    garbled = counts[sorts.BROKEN] + 3 * counts[sorts.MOJIBAKE_PAIR] + counts[sorts.ODD_PAIR]
    # The correlation between "is a vowel" and "the next is a consonant", plus one standard error.
    vv, vc, cv, cc = counts[sorts.VOWEL_VOWEL : sorts.CONSONANT_CONSONANT + 1]
    spread = np.sqrt((vv + vc) * (cv + cc) * (vv + cv) * (vc + cc))
    alternation = (vc * cv - vv * cc) / np.maximum(spread, 1) + 1 / np.sqrt(1 + vv + vc + cv + cc)
    return {
        "letters": letters + counts[sorts.SPARED],
        "garbled_share": _share(garbled - _FORGIVEN, whole),
        "rare_han_share": _share(counts[sorts.RARE_HAN] - _FORGIVEN, whole),
        "symbol_share": _share(symbols, whole),
        "digit_share": _share(counts[sorts.DIGIT], whole),
        "repeated_char_share": _share(counts[sorts.RUN_LETTER], whole),
        "letter_order": np.where(counts[sorts.ASCII_LETTERS].sum(0) > 0.95 * letters, alternation, np.nan),
    }


def _unit_scores(prose: Prose) -> Columns:
    roles = word_roles(prose.units)
    listed, function_words, telltale_words = count_sentence_units(prose, roles)
    prose_units = np.diff(prose.units.bounds)
    whole = prose_units + prose.spared_units
    is_judged = prose_units >= _FEWEST_UNITS
    return {
        "repeated_line_share": _share(count_repeated_lines(prose.units), whole),
        "repeated_ngram_share": _share(count_repeated_ngrams(prose.units), whole),
        "repeated_passage_share": _share(count_repeated_passages(prose.units), whole),
        "keyword_share": _share(count_keywords(prose, roles), whole),
        "list_share": _share(listed, whole),
        "telltale_share": np.where(is_judged, _share(telltale_words, prose_units), np.nan),
        "function_word_share": np.where(is_judged, _share(function_words, prose_units), np.nan),
    }


def _model_scores(prose: Prose, units: Units, languages: NDArray[np.object_], models: Models) -> Columns:
    perplexity, word_order = np.full((2, languages.size), np.nan)
    sketches, shipped = sketch(units), shipped_models()
    for language in set(languages):
        chosen = models if f"{language}.ngrams0" in models else shipped
        if f"{language}.ngrams0" in chosen:
            rows = np.flatnonzero(languages == language)
            tokens = sample_tokens(prose, rows, _SAMPLED_UNITS)
            perplexity[rows] = perplexities(tokens, sketches[rows], language, chosen)
            # Never the user's model, so that marking a reference cannot move the default rule.
            if f"{language}.order" in shipped:
                word_order[rows] = word_orders(tokens, sketches[rows], language, shipped)
    return {"perplexity": perplexity, "word_order": word_order}
