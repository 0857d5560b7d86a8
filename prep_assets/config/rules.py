"""The `rules:` block. It holds thresholds only, so that changing one never costs a measurement."""

from difflib import get_close_matches
from typing import Annotated

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from prep_assets.config.base import Settings, Share

# Every code that the detectors can report: ISO 639-1 where the language has one.
_DETECTED = """
    aa ab af ak am ar as ay az ba be bg bh bi bn bo br bs ca ceb chr co crs cs cy da de dv dz el en eo es et
    eu fa fi fj fo fr fy ga gd gl gn gu gv ha haw he hi hmn hr ht hu hy ia id ie ig ik is it iu ja jv ka kha
    kk kl km kn ko ks ku ky la lb lg lif ln lo lt lv mfe mg mi mk ml mn mr ms mt my na ne nl nn no nr nso ny
    oc om or pa pl ps pt qu rm rn ro ru rw sa sco sd sg si sk sl sm sn so sq sr ss st su sv sw syr ta te tg th
    ti tk tl tn to tr ts tt ug uk ur uz ve vi vo war wo xh yi yo za zh zu
"""
LANGUAGES = frozenset((*_DETECTED.split(), "zh-Hans", "zh-Hant", "unknown"))
_COMMON_SLIPS = {
    "zh-Hans": ("zh-cn", "zh-sg", "zh-hans", "hans", "simplified"),
    "zh-Hant": ("zh-tw", "zh-hk", "zh-hant", "hant", "tw", "traditional"),
    "zh": ("cn", "ch", "chi", "zho", "cmn", "chinese", "中文"),
    "en": ("eng", "english"),
    "ja": ("jp", "jpn", "japanese"),
    "ko": ("kr", "kor", "korean"),
    "de": ("ger", "german"),
    "es": ("spa", "spanish"),
    "no": ("nb",),
}


def _known_language(code: object) -> str:
    if not isinstance(code, str):
        raise ValueError(f'{code!r} is not a language code; for Norwegian, write "no" in quotes')
    if code in LANGUAGES:
        return code
    spelled = code.lower().replace("_", "-")
    guesses = [meant for meant, slips in _COMMON_SLIPS.items() if spelled in slips]
    guesses += get_close_matches(spelled[:2], sorted(LANGUAGES), n=1, cutoff=0.5)
    hint = f"did you mean {guesses[0]!r}?" if guesses else "use ISO 639-1 codes such as 'zh' and 'en'"
    raise ValueError(f"{code!r} is not a language code that can be detected; {hint}")


Language = Annotated[str, BeforeValidator(_known_language)]


class Thresholds(Settings):
    """A setting left out is taken from the preset of the source's kind. `null` turns its rule off."""

    min_chars: NonNegativeInt | None = None
    """Fewest characters. A fragment teaches a model little."""
    min_verse_chars: NonNegativeInt | None = None
    """Takes the place of `min_chars` for classical Chinese verse. Setting `min_chars` alone turns it off."""
    max_chars: PositiveInt | None = None
    """Most characters. Past this a text is a dump, not a document."""
    min_letters: NonNegativeInt | None = None
    """Fewest letters, so that rules and padding cannot carry a few words past `min_chars`."""
    max_garbled_share: Share | None = None
    """Characters that a wrong decoding leaves: replacement marks, controls, mojibake."""
    max_rare_han_share: Share | None = None
    """Han characters outside everyday use, which is what text read in the wrong CJK encoding becomes."""
    max_encoded_share: Share | None = None
    """Base64 and hexadecimal blobs."""
    max_minified_share: Share | None = None
    """Lines of code with the layout squeezed out."""
    max_generated_marks: NonNegativeInt | None = None
    """Signs, in a code file's name and header, that a tool wrote it. 0 drops generated files."""
    max_data_share: Share | None = None
    """How much of a code file is literal data."""
    max_link_share: Share | None = None
    """URLs, as on a page of links."""
    max_symbol_share: Share | None = None
    """Symbols, and punctuation that ends no word. A run of one symbol counts once."""
    max_markup_share: Share | None = None
    """HTML tags, symbols and punctuation together. The gate refuses a document above 0.7."""
    max_digit_share: Share | None = None
    """Digits outside tables, as in logs and dumps of figures."""
    max_repeated_char_share: Share | None = None
    """Letters in long runs of the same letter."""
    max_repeated_line_share: Share | None = None
    """Text in lines that repeat a nearby line."""
    max_repeated_ngram_share: Share | None = None
    """Text that repeats a nearby run of ten units, as looped sentences do."""
    max_repeated_passage_share: Share | None = None
    """Text that repeats a run of fifty units at any distance, as an article pasted many times does."""
    max_keyword_share: Share | None = None
    """Words and phrases that come back every few words, as in pages stuffed for search engines."""
    max_list_share: Share | None = None
    """Text in short items that belong to no sentence: menus, tags and keyword lists."""
    min_function_word_share: Share | None = None
    """Words such as "the" and "of", which sentences need and keyword lists lack. English only."""
    min_letter_order: float | None = None
    """How regularly vowels and consonants alternate in Latin script. Scrambled letters are near 0."""
    min_word_order: float | None = None
    """Evidence that the words stand in a natural order. Word salad is below 0."""
    max_perplexity: PositiveFloat | None = None
    """Perplexity under the language's n-gram model. Its scale depends on the model and the language."""
    max_perplexity_percentile: Annotated[float, Field(gt=0, le=100)] | None = None
    """Keep this percentage of each language in each partition, lowest perplexity first."""
    max_pornography: Share | None = None
    """The score for pornography."""
    max_gambling: Share | None = None
    """The score for touting for gambling."""
    max_abuse: Share | None = None
    """The score for hate and abuse."""
    max_advert: Share | None = None
    """The score for scam and spam adverts."""
    max_blocked_terms: Share | None = None
    """The score for the terms in `harm`."""
    max_blocked_domain: Share | None = None
    """1 for a URL in one of the domains in `harm`, and else 0."""
    max_benchmark_overlap: Share | None = None
    """How much of one item of `decontamination.files` the text holds."""


class Rules(Thresholds):
    """Which documents are kept."""

    languages: Annotated[tuple[Language, ...], Field(min_length=1)] | None = None
    """Languages to keep; all, if unset. `zh` covers `zh-Hans` and `zh-Hant`. Code is always kept."""
    by_language: dict[Language, Thresholds] = Field(default_factory=dict)
    """Thresholds for one language, where it needs its own."""
