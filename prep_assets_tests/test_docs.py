"""The docs against the product."""

import re

import pytest

from prep_assets.cli.main import _parser
from prep_assets.config.loading import load_project
from prep_assets.pipeline.graph import ASSETS
from prep_assets_tests.settings_page import MARK, PAGE, reference

ROOT = PAGE.parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *PAGE.parent.glob("*.md")])


def test_the_settings_page_is_the_config_model_and_explains_each_setting():
    assert PAGE.read_text().partition(MARK)[2] == reference(), (
        "run: python -m prep_assets_tests.settings_page"
    )
    assert re.findall(r"^\| (`\w+`) \|.*\|  \|$", reference(), re.MULTILINE) == []


def test_the_architecture_page_lists_every_asset():
    assert re.findall(r"^\| `(\w+)`", (PAGE.parent / "architecture.md").read_text(), re.MULTILINE)[
        : len(ASSETS)
    ] == list(ASSETS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_are_valid(page, tmp_path):
    text = page.read_text()
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    assert [
        own for own in re.findall(r"\]\((?!http|#)([^)#]+)", prose) if not (page.parent / own).exists()
    ] == []
    for block in re.findall(r"^```(?:sh|bash)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        for command in re.findall(r"^prep ([^#|>&\n]+)", block, re.MULTILINE):
            _parser().parse_args(command.split())
    kinds = ("web", "book", "code", "dialogue")
    for block in re.findall(r"^```yaml\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        sources = (
            ""
            if re.search("^sources:", block, re.MULTILINE)
            else "sources:\n" + "".join(f"  {own}: {{path: x, kind: {own}}}\n" for own in kinds)
        )
        (tmp_path / "prep.yaml").write_text(sources + re.sub("^extends:.*", "", block, flags=re.MULTILINE))
        load_project(tmp_path)
