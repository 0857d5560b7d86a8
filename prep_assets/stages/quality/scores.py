"""Every rule, language and perplexity score of a column of texts. No verdicts: see `verdicts`."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prep_assets.stages.quality import census as sorts
from prep_assets.stages.quality import code
from prep_assets.stages.quality.language import Detector, detect_languages, detect_scripts
from prep_assets.stages.quality.perplexity import Models, perplexities, shipped_models
from prep_assets.stages.quality.prose import Prose, find_prose
from prep_assets.stages.quality.repetition import count_repeats
from prep_assets.stages.quality.sentences import count_sentence_units, word_roles
from prep_assets.stages.quality.tokens import fold_keys, sample_tokens
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import F64, I32, I64
from prep_assets.text.markdown import split_lines
from prep_assets.text.units import Units

_SHARES = (
    "garbled rare_han encoded minified data link symbol digit repeated_char repeated_line repeated_ngram "
    "repeated_passage keyword list function_word"
)
SCHEMA = pa.schema(
    [
        ("language", pa.string()),
        ("script", pa.string()),
        ("chars", pa.int64()),
        ("letters", pa.int64()),
        ("generated_marks", pa.int64()),
        *((f"{name}_share", pa.float64()) for name in _SHARES.split()),
        ("letter_order", pa.float64()),
        ("word_order", pa.float64()),
        ("perplexity", pa.float64()),
    ]
)

Columns = dict[str, Any]
_SAMPLED_UNITS = 384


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
    texts = Texts.of(column)
    lines = split_lines(texts)
    size = np.diff(texts.offsets)
    prose = Prose(texts, units, np.zeros_like(size)) if is_code else find_prose(texts, lines, units)
    census = sorts.take_census(prose.texts)
    machine = code.count_machine_bytes(texts, prose.texts, lines)
    scores: Columns = {
        "chars": pc.utf8_length(column),
        "encoded_share": _share(machine.encoded, size),
        "minified_share": _share(machine.minified, size),
    }
    if is_code:
        paths = pa.nulls(len(column), pa.string()) if paths is None else paths.cast(pa.string())
        scores["language"] = ["code"] * len(column)
        scores["generated_marks"] = code.count_generated_marks(column, paths)
    else:
        languages = detect_languages(prose.texts, census, detector)
        scores |= {"language": languages, "script": detect_scripts(census, languages)}
        scores["link_share"] = _share(prose.link_bytes, size)
        scores |= _character_scores(census)
        scores |= _unit_scores(prose, np.diff(units.bounds), np.array(languages))
        scores |= _model_scores(prose, units, np.array(languages), models or {})
    nulls = [None] * len(column)
    arrays = [pa.array(scores.get(field.name, nulls), field.type, from_pandas=True) for field in SCHEMA]
    return pa.Table.from_arrays(arrays, schema=SCHEMA)


def _share(part: NDArray[Any], whole: NDArray[Any]) -> F64:
    return np.asarray(np.clip(part / np.maximum(whole, 1), 0, 1), np.float64)


def _character_scores(census: I32) -> Columns:
    counts = census.T.astype(np.float64)
    letters = counts[sorts.LETTERS].sum(0)
    whole = counts[sorts.VISIBLE].sum(0) + counts[sorts.SPARED]
    symbols = counts[[sorts.SYMBOL, sorts.LATIN1_SYMBOL, sorts.STRAY_PUNCTUATION]].sum(0)
    garbled = counts[sorts.BROKEN] + 3 * counts[sorts.MOJIBAKE_PAIR] + counts[sorts.CASE_FLIP]
    vv, vc, cv, cc = counts[sorts.VOWEL_VOWEL : sorts.CONSONANT_CONSONANT + 1]
    spread = np.sqrt((vv + vc) * (cv + cc) * (vv + cv) * (vc + cc))
    pairs = vv + vc + cv + cc
    alternation = (vc * cv - vv * cc) / np.maximum(spread, 1) + 1.5 / np.sqrt(np.maximum(pairs, 1))
    return {
        "letters": (letters + counts[sorts.SPARED]).astype(np.int64),
        "garbled_share": _share(garbled - 3, whole),
        "rare_han_share": _share(counts[sorts.RARE_HAN] - 3, whole),
        "symbol_share": _share(symbols, whole),
        "digit_share": _share(counts[sorts.DIGIT], whole),
        "repeated_char_share": _share(counts[sorts.RUN_LETTER], whole),
        "letter_order": np.where(counts[sorts.LATIN].sum(0) > 0.9 * letters, alternation, np.nan),
    }


def _unit_scores(prose: Prose, all_units: I64, languages: NDArray[np.str_]) -> Columns:
    roles = word_roles(prose.units)
    repeats = count_repeats(prose.units, roles)
    listed, function_words = count_sentence_units(prose, roles)
    prose_units = np.diff(prose.units.bounds)
    judged = (languages == "en") & (prose_units >= 30)
    return {
        "repeated_line_share": _share(repeats.lines, all_units),
        "repeated_ngram_share": _share(repeats.ngrams, all_units),
        "repeated_passage_share": _share(repeats.passages, all_units),
        "keyword_share": _share(repeats.keywords, all_units),
        "list_share": _share(listed, all_units),
        "function_word_share": np.where(judged, _share(function_words, prose_units), np.nan),
    }


def _model_scores(prose: Prose, units: Units, languages: NDArray[np.str_], models: Models) -> Columns:
    perplexity = np.full(languages.size, np.nan)
    keys = fold_keys(units)
    for language in np.unique(languages).tolist():
        source = next((own for own in (models, shipped_models()) if f"{language}.first_half" in own), None)
        if source is not None:
            rows = np.flatnonzero(languages == language)
            tokens = sample_tokens(prose, rows, _SAMPLED_UNITS)
            perplexity[rows] = perplexities(tokens, keys[rows], language, source)
    return {"perplexity": perplexity}
