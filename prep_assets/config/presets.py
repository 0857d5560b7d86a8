"""The thresholds of each kind of source, each with its reason, and how a user's rules are laid over them."""

from prep_assets.config.base import Kind
from prep_assets.config.rules import Rules, Thresholds

Values = dict[str, float | None]

_EVERY_KIND: Values = {
    "min_chars": 50,
    "max_chars": 1_000_000,
    "min_letters": 15,
    "max_garbled_share": 0.03,
    "max_rare_han_share": 0.25,
    "max_encoded_share": 0.4,
    "max_minified_share": 0.5,
    "max_generated_marks": 0,
    "max_data_share": 0.7,
    "max_link_share": 0.6,
    "max_symbol_share": 0.3,
    "max_digit_share": 0.6,
    "max_repeated_char_share": 0.3,
    "max_repeated_line_share": 0.5,
    "max_repeated_ngram_share": 0.6,
    "max_repeated_passage_share": 0.6,
    "max_keyword_share": 0.33,
    "max_list_share": 0.8,
    "min_function_word_share": 0.015,
    "min_letter_order": 0.15,
    "min_word_order": -0.04,
}

PRESETS: dict[Kind, Values] = {
    "web": _EVERY_KIND,
    "book": _EVERY_KIND | {"max_chars": None},
    "dialogue": _EVERY_KIND,
    "formulaic": _EVERY_KIND,
    "code": _EVERY_KIND,
}
LANGUAGE_PRESETS: dict[str, Values] = {"en": {"min_word_order": -0.14, "max_keyword_share": 0.25}}


def _written(layer: Thresholds) -> Values:
    return {name: getattr(layer, name) for name in layer.model_fields_set if name in Thresholds.model_fields}


def effective_rules(kind: Kind, *layers: Rules) -> Rules:
    """The preset, then what each layer states. Later wins, also over an earlier value for one language.

    Every value of the result is spelled out, for each language too, so it can be dumped and fingerprinted.
    """
    general = dict.fromkeys(Thresholds.model_fields) | PRESETS[kind]
    special = {code: general | values for code, values in LANGUAGE_PRESETS.items()}
    languages = None
    for layer in layers:
        if "languages" in layer.model_fields_set:
            languages = layer.languages
        for values in (general, *special.values()):
            values.update(_written(layer))
        for code, thresholds in sorted(layer.by_language.items()):  # `zh` sorts before its scripts
            special.setdefault(code, dict(special.get(code.partition("-")[0], general)))
            for covered, values in special.items():
                if code in (covered, covered.partition("-")[0]):
                    values.update(_written(thresholds))
    by_language = dict(sorted(special.items()))
    return Rules.model_validate({**general, "languages": languages, "by_language": by_language})
