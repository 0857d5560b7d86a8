from typing import get_args

import numpy as np
import pyarrow as pa
import pytest
from pydantic import ValidationError

from prep_assets.config.base import Kind
from prep_assets.config.presets import PRESETS, effective_rules
from prep_assets.config.rules import Rules, Thresholds
from prep_assets.stages.quality.verdicts import LIMITS, judge, limits_for, resolve_percentile, uses_percentile


def table(languages, **scores):
    language, _, script = zip(*(code.partition("-") for code in languages), strict=True)
    return pa.table(
        {"language": language, "script": pa.array([s or None for s in script], pa.string()), **scores}
    )


def reasons(scores, *layers):
    return judge(scores, effective_rules("web", *(Rules(**layer) for layer in layers)))["reason"].to_pylist()


def test_a_verdict_carries_the_first_broken_limit_and_its_value():
    scores = table(["en"] * 4, chars=[20, 50, 900, 900], symbol_share=[0.9, 0.3, 0.31, None])
    verdicts = judge(scores, effective_rules("web"))
    assert verdicts["reason"].to_pylist() == ["too_short", None, "symbols", None]
    assert verdicts["value"].to_pylist() == [20, None, 0.31, None]
    assert verdicts["limit"].to_pylist() == [50, None, 0.3, None]
    assert judge(scores[:0], effective_rules("web")).schema == verdicts.schema


def test_later_layers_win_and_null_turns_a_rule_off():
    scores = table(["en"], chars=[100])
    assert reasons(scores, {"min_chars": 200}, {}) == ["too_short"]
    assert reasons(scores, {"min_chars": 200}, {"min_chars": 80}) == [None]
    assert reasons(table(["en"], chars=[1]), {"min_chars": None}) == [None]
    assert reasons(scores, {"languages": ["zh"]}, {"languages": None}) == [None]


def test_a_users_value_also_replaces_the_presets_value_for_a_language():
    scores = table(["en", "zh"], keyword_share=[0.3, 0.3])
    assert reasons(scores) == ["keyword_stuffing", None]
    assert reasons(scores, {"max_keyword_share": None}) == [None, None]


def test_thresholds_by_language_and_script():
    scores = table(["en", "zh-Hans", "zh-Hant"], chars=[60, 60, 60])
    by_language = {"zh-Hant": {"min_chars": 10}, "zh": {"min_chars": 100}}
    assert reasons(scores, {"by_language": by_language}) == [None, "too_short", None]
    assert reasons(scores, {"by_language": by_language}, {"min_chars": 5}) == [None] * 3
    _, limits = next(
        limits_for(scores, effective_rules("web", Rules(by_language={"en": {"min_chars": None}})))
    )
    np.testing.assert_equal(limits, [np.nan, 50, 50])


def test_languages():
    scores = table(["zh-Hans", "zh-Hant", "zh", "en", "unknown", "code"], chars=[99] * 6)
    assert reasons(scores) == [None] * 6
    assert reasons(scores, {"languages": ["zh"]}) == [None, None, None, "language", "language", None]
    verdicts = judge(scores, Rules(languages=["zh-Hans", "en"]))
    assert verdicts["detail"].to_pylist() == [None, "zh-Hant", None, None, "unknown", None]


def test_junk_is_named_before_its_language_and_a_language_before_its_style():
    scores = table(["unknown", "fr"], encoded_share=[1.0, 0.0], list_share=[1.0, 1.0])
    assert reasons(scores, {"languages": ["en"]}) == ["encoded", "language"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("cn", "zh"), ("zh_TW", "zh-Hant"), ("English", "en"), ("en-US", "en"), ("fra", "fr")],
)
def test_an_unknown_language_is_refused_with_a_suggestion(written, meant):
    for block in ({"languages": [written]}, {"by_language": {written: {}}}):
        with pytest.raises(ValidationError, match=f"did you mean '{meant}'"):
            Rules(**block)


def test_yaml_reads_norwegian_as_false():
    with pytest.raises(ValidationError, match='"no" in quotes'):
        Rules(languages=[False])


@pytest.mark.parametrize(
    "block", [{"max_symbol_share": 30}, {"languages": []}, {"min_char": 5}, {"max_perplexity_percentile": 0}]
)
def test_impossible_settings_are_refused(block):
    with pytest.raises(ValidationError):
        Rules(**block)


def test_the_percentile_is_taken_within_each_language():
    scores = table(["en"] * 4 + ["zh"] * 4 + ["fr"], perplexity=[1, 2, 3, 4, 40, 30, 20, 10, None])
    rules = effective_rules("web", Rules(max_perplexity_percentile=75, max_perplexity=25))
    assert uses_percentile(rules)
    assert not uses_percentile(effective_rules("web"))
    resolved = resolve_percentile(rules, scores.select(["language", "perplexity"]))
    assert judge(scores, resolved)["limit"].to_pylist() == [None] * 3 + [3, 25, 25] + [None] * 3
    assert resolved.by_language["en"].min_word_order == rules.by_language["en"].min_word_order


@pytest.mark.parametrize("kind", get_args(Kind))
def test_effective_rules_survive_a_dump(kind):
    rules = effective_rules(kind, Rules(by_language={"zh": {"min_chars": None}}))
    assert Rules.model_validate_json(rules.model_dump_json()) == rules
    assert set(PRESETS[kind]) <= {limit.setting for limit in LIMITS} <= set(Thresholds.model_fields)
