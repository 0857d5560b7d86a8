"""Writes the reference part of docs/settings.md from the settings' own docstrings.

python -m prep_assets_tests.settings_page
"""

import ast
import inspect
import json
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel

from prep_assets.config.project import Project
from prep_assets.config.rules import Thresholds

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
MARK = "<!-- The rest is generated: python -m prep_assets_tests.settings_page -->\n"


@cache
def docstrings(model):
    """The string under each field. pydantic could read them, but would at every start of the product."""
    found = {}
    for own in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        for field, below in pairwise(ast.parse(inspect.getsource(own)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                found[field.target.id] = below.value.value
    return found


def nested(annotation, suffix=""):
    """The group of settings in a field's type, and how its place is written."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation, suffix
    suffix += {dict: ".NAME", tuple: "[]"}.get(get_origin(annotation), "")
    return next(filter(None, (nested(own, suffix) for own in get_args(annotation))), None)


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for own in get_args(annotation) for choice in choices(own)]


def default_of(model, name, field):
    if field.is_required():
        return "required"
    if issubclass(model, Thresholds) and name in Thresholds.model_fields:
        return "[preset](rules.md)"
    value = field.get_default(call_default_factory=True)
    return (
        ""
        if value is None or value in ((), {}) or isinstance(value, BaseModel)
        else f"`{json.dumps(value)}`".replace('"', "")
    )


def reference():
    # Breadth first, so that a group which a source can override is described at its top-level place.
    places, queue, sections = {Project: ""}, [Project], []
    for model in queue:
        lines = [
            f"## `{places[model]}`" if places[model] else "## Top level",
            "",
            "| Setting | Default | Meaning |",
            "|---|---|---|",
        ]
        for name, field in model.model_fields.items():
            meaning = " ".join(docstrings(model).get(name, "").split())
            if found := nested(field.annotation):
                group, suffix = found
                if group is Thresholds:
                    meaning += " Each takes the limits above."
                else:
                    if group not in places:
                        places[group] = f"{places[model]}.{name}{suffix}".lstrip(".")
                        queue.append(group)
                    anchor = "".join(own for own in places[group].lower() if own.isalnum() or own == "_")
                    meaning += f" See [`{places[group]}`](#{anchor})."
            elif options := choices(field.annotation):
                meaning += f" One of {', '.join(f'`{own}`' for own in options)}."
            lines.append(
                f"| `{name}` | {default_of(model, name, field)} | {meaning.strip().replace('|', chr(92) + '|')} |"
            )
        sections.append("\n".join(lines) + "\n")
    return "\n" + "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARK)[0] + MARK + reference())
