from prep_assets.insight.health import all_warnings
from prep_assets_tests.projects import prose


def test_a_rule_that_takes_a_third_and_an_unlike_batch_are_named(project):
    project.add("web/long", [prose(seed) for seed in range(30)])
    project.add("web/short", [prose(99), *(f"Page {number}" for number in range(29))])
    project.set("rules.min_word_order", None).run("filtered_set")
    warnings = "\n".join(all_warnings(project.corpus))
    assert "web: one rule, too_short, drops 48% of its documents" in warnings
    assert "web/short: its share kept is 3%, against 100% in web/long." in warnings
