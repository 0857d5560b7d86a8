"""The language of each text: by its script or its share of "the" and "of", else by CLD2, else langdetect.

Script comes first because it is free, and because the detectors go wrong just there: langdetect calls much
Traditional Chinese Korean, and both call Chinese about software English.
"""

import re
import unicodedata
from collections import Counter
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

import numpy as np

from prep_assets.config.rules import LANGUAGES
from prep_assets.stages.quality import census as sorts
from prep_assets.text.buffers import Texts
from prep_assets.text.compiled import I32, Bools

if TYPE_CHECKING:
    from langdetect import DetectorFactory

Detector = Literal["auto", "langdetect"]
UNKNOWN = "unknown"

_WINDOWS, _WINDOW_BYTES = 4, 200
_FEWEST_LETTERS = 6
_LONGEST_WORD = 40
_SENTENCE_OF_IDEOGRAPHS = 30
_FEWEST_FOR_SECOND_OPINION = 30  # langdetect costs milliseconds, and guesses wildly on a few words
_OLD_CODES = {"iw": "he", "jw": "jv"}
_CJK = ("zh", "ja", "ko")
# Controls and non-characters make CLD2 raise. Han, kana and Hangul have had their turn by then.
_UNWANTED = (
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff\U0001f000-\U0010ffff"
    "\u3040-\u9fff\uac00-\ud7af]+"
)
_LANGDETECT_SCRIPTS = {
    "ARABIC": "ar fa ur",
    "BENGALI": "bn",
    "CYRILLIC": "bg mk ru uk",
    "DEVANAGARI": "hi mr ne",
    "GREEK": "el",
    "GUJARATI": "gu",
    "GURMUKHI": "pa",
    "HEBREW": "he",
    "KANNADA": "kn",
    "LATIN": "af ca cs cy da de en es et fi fr hr hu id it lt lv nl no pl pt ro sk sl so sq sv sw tl tr vi",
    "MALAYALAM": "ml",
    "TAMIL": "ta",
    "TELUGU": "te",
    "THAI": "th",
}


def detector_in_use(detector: Detector) -> Literal["cld2", "langdetect"]:
    """What `auto` comes to on this machine. It changes the scores, so it belongs in their fingerprint."""
    return "cld2" if detector == "auto" and find_spec("pycld2") else "langdetect"


def detect_languages(texts: Texts, census: I32, detector: Detector) -> list[str]:
    return identify(texts, census, np.zeros(len(census), np.bool_), detector)[0]


def identify(
    texts: Texts, census: I32, is_plainly_english: Bools, detector: Detector
) -> tuple[list[str], Bools]:
    """Each text's language, and whether its words were recognised beyond doubt."""
    han, hangul = census[:, sorts.HAN].sum(1), census[:, sorts.HANGUL]
    kana = census[:, sorts.KANA] + census[:, sorts.NARROW_KANA]
    words = np.maximum(census[:, sorts.WORD_START], census[:, : sorts.UNSPACED].sum(1) / _LONGEST_WORD)
    words += census[:, sorts.UNSPACED] / 4
    letters = census[:, sorts.LETTERS].sum(1)
    # A word weighs about two ideographs. The bar is lower than that, since Chinese quotes English freely,
    # and lower still when the words beside it make no English sentences: logs, code and lists of names.
    cjk = han + kana + hangul
    is_cjk = cjk > words * np.where(is_plainly_english | (cjk < _SENTENCE_OF_IDEOGRAPHS), 0.6, 0.3)
    is_certain = is_plainly_english & ~is_cjk & (detector == "auto")
    languages: list[str] = np.select(
        [is_cjk & (hangul * 2 > han + kana), is_cjk & (kana * 6 > han), is_cjk, is_certain],
        ["ko", "ja", "zh", "en"],
        UNKNOWN,
    ).tolist()
    has_cld2, unwanted = detector_in_use(detector) == "cld2", re.compile(_UNWANTED)
    is_sparse = census[:, sorts.BLANK].sum(1) * 2 > census[:, sorts.VISIBLE].sum(1)
    for row in np.flatnonzero(~is_cjk & ~is_certain & (letters >= _FEWEST_LETTERS)).tolist():
        text = texts.data[texts.offsets[row] : texts.offsets[row + 1]].tobytes()
        if is_sparse[row]:
            text = b" ".join(text.split(maxsplit=1_000_000))  # or the windows could fall on white space
        sample = unwanted.sub(" ", _spread_sample(text))
        language = _by_cld2(sample, guess=False) if has_cld2 else UNKNOWN
        is_certain[row] = language != UNKNOWN
        if language == UNKNOWN and (not has_cld2 or letters[row] >= _FEWEST_FOR_SECOND_OPINION):
            language = _by_langdetect(sample)
        languages[row] = _by_cld2(sample, guess=True) if language == UNKNOWN and has_cld2 else language
    return languages, is_certain


def detect_scripts(census: I32, languages: list[str]) -> list[str | None]:
    """For Chinese, the script with more characters of its own; None where nothing tells them apart."""
    lead = (census[:, sorts.SIMPLIFIED] - census[:, sorts.TRADITIONAL]).tolist()
    return [
        None if language != "zh" or not ahead else "Hans" if ahead > 0 else "Hant"
        for language, ahead in zip(languages, lead, strict=True)
    ]


def _spread_sample(text: bytes) -> str:
    if len(text) > _WINDOWS * _WINDOW_BYTES:
        middles = (len(text) * (2 * window + 1) // (2 * _WINDOWS) for window in range(_WINDOWS))
        text = b" ".join(text[at - _WINDOW_BYTES // 2 : at + _WINDOW_BYTES // 2] for at in middles)
    return text.decode(errors="ignore")


def _by_cld2(sample: str, guess: bool) -> str:
    import pycld2

    is_sure, _, found = pycld2.detect(sample, isPlainText=True, bestEffort=guess)
    code: str = _OLD_CODES.get(found[0][1], found[0][1])
    return code if (is_sure or guess) and code in LANGUAGES and not code.startswith(_CJK) else UNKNOWN


@cache
def _langdetect_factory(*languages: str) -> "DetectorFactory":
    """Of one script's languages alone, since loading all profiles takes as long as scoring 20 MB."""
    from importlib.resources import files

    from langdetect import DetectorFactory

    factory = DetectorFactory()
    factory.set_seed(0)
    profiles = (files("langdetect") / "profiles" / language for language in languages)
    factory.load_json_profile([profile.read_text("utf-8") for profile in profiles])
    return factory


def _by_langdetect(sample: str) -> str:
    from langdetect import LangDetectException

    scripts = Counter(unicodedata.name(letter, "").partition(" ")[0] for letter in sample if letter.isalpha())
    candidates = _LANGDETECT_SCRIPTS.get(max(scripts, key=scripts.__getitem__, default=""), "").split()
    if len(candidates) < 2:
        return candidates[0] if candidates else UNKNOWN
    detector = _langdetect_factory(*candidates).create()
    detector.append(sample)
    try:
        best = detector.get_probabilities()
    except LangDetectException:  # no letters that it knows
        return UNKNOWN
    return str(best[0].lang) if best and best[0].prob > 0.5 else UNKNOWN
