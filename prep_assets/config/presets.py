"""The thresholds of each kind of source, each with its reason, and how a user's rules are laid over them."""

from prep_assets.config import screening
from prep_assets.config.base import Kind
from prep_assets.config.rules import Rules, Thresholds

Values = dict[str, float | None]

# "Real text" below is the 99.5th percentile of news, encyclopedias, books and laws.
_EVERY_KIND: Values = {
    "min_chars": 50,  # a sentence or two
    "min_verse_chars": 20,  # a quatrain is a whole poem
    "max_chars": 1_000_000,  # a longer page, thread or file is a dump
    "min_letters": 15,  # low, so that it catches only what rules and blanks have padded
    "max_garbled_share": 0.03,  # real text has none; one broken character in thirty is hard to read
    "max_rare_han_share": 0.25,  # classical Chinese reaches 0.11
    "max_encoded_share": 0.4,  # leaves room for an article that shows keys or checksums
    "max_minified_share": 0.5,  # a good page or file may hold one such line
    "max_generated_marks": 0,  # either mark is reliable alone
    "max_data_share": 0.7,  # modules with tables of constants reach 0.3
    "max_link_share": 0.6,  # leaves room for an article with long links
    "max_symbol_share": 0.3,  # real text reaches 0.1, and forms 0.15
    "max_markup_share": 0.6,  # below the export gate's limit, so that a stray page never stops a run
    "max_digit_share": 0.6,  # market and sports reports reach 0.3
    "max_repeated_char_share": 0.3,  # leaves room for laughter in a chat
    "max_repeated_line_share": 0.5,  # a refrain, or the same blanks for both parties, reach 0.35
    "max_repeated_ngram_share": 0.6,  # laws and odes reach 0.4; a text said three times scores 0.67
    "max_repeated_passage_share": 0.6,  # as above; contracts and quoted replies reach 0.3
    "max_keyword_share": 0.33,  # a law names its subject in every clause, and reaches 0.24
    "max_list_share": 0.8,  # recipes and specifications are half list, and worth keeping
    "min_function_word_share": 0.03,  # news starts at 0.18, and even a catalogue has some
    "min_letter_order": 0.2,  # real text starts at 0.3, and shuffled letters score about 0
    "min_word_order": -0.015,  # real Chinese starts at about 0; 97% of shuffled Chinese is below this
    "max_pornography": screening.MAX_PORNOGRAPHY,
    "max_gambling": screening.MAX_GAMBLING,
    "max_abuse": screening.MAX_ABUSE,
    "max_advert": screening.MAX_ADVERT,
    "max_blocked_terms": screening.MAX_BLOCKED_TERMS,
    "max_blocked_domain": screening.MAX_BLOCKED_DOMAIN,
    "max_benchmark_overlap": screening.MAX_BENCHMARK_OVERLAP,
}

PRESETS: dict[Kind, Values] = {
    "web": _EVERY_KIND,
    "book": _EVERY_KIND | {"max_chars": None},  # a book is as long as it is
    "dialogue": _EVERY_KIND | {"max_repeated_line_share": 0.6},  # replies quote, and signatures recur
    "formulaic": _EVERY_KIND
    | {
        "max_chars": None,  # a code of law is a book
        "max_list_share": 0.95,  # a form is mostly the labels of its blanks
        "max_repeated_ngram_share": 0.7,  # parallel clauses differ in a few words
        "min_word_order": -0.06,  # labels in a row make no sentence
    },
    "code": _EVERY_KIND | {"max_keyword_share": 0.3},  # for its documents, which have no language to go by
}

# For every kind. A word says more than a Han character does, so English can be held to tighter limits.
LANGUAGE_PRESETS: dict[str, Values] = {
    "en": {
        "max_keyword_share": 0.25,  # news reaches 0.06; past 0.25 are stuffed pages and shop listings
        "min_letter_order": 0.3,  # real text starts at 0.37; catches letters shuffled within words
        "min_word_order": -0.08,  # names and slang pull real text down to 0; shuffled text is below -0.2
    },
}


def _written(layer: Thresholds) -> Values:
    values = {
        name: getattr(layer, name) for name in layer.model_fields_set if name in Thresholds.model_fields
    }
    if "min_chars" in values:  # a length that the user states holds for every text
        values.setdefault("min_verse_chars", None)
    return values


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
