"""Bring what earlier releases stored up to today's form, as it is read. No file is rewritten."""

from pathlib import Path
from typing import Any

type Fields = dict[str, Any]

_RECIPES = {
    "pupil": "fast-distilled",
    "condensed": "ensemble-distilled",
    "distilled": "fast-from-ensemble",
}


def upgraded(record: str, fields: Fields) -> Fields:
    """`record` is the name of the class that reads the fields."""
    if record == "Manifest" and fields["format"] < 4:
        return fields | {"format": 4, "recipe": _recipe(fields["recipe"])}
    if record == "Run" and fields["format"] < 2:
        return fields | {"format": 2, "recipe": _recipe(fields["recipe"])}
    if record == "State" and fields["format"] < 2:
        stages = {
            k.replace("-opinions", "-soft-targets"): v for k, v in fields.get("stages", {}).items()
        }
        return fields | {"format": 2, "stages": stages}
    return fields


def recipe_name(stored: str) -> str:
    return _RECIPES.get(stored, stored)


def outdated(recipe_file: Path) -> bool:
    return recipe_file.stem in _RECIPES or b"teacher.critic]" in recipe_file.read_bytes()


def _recipe(recipe: Fields) -> Fields:
    """Three recipes were renamed, and a teacher's `critic` became its `auxiliary`."""
    members = {name: _with_auxiliary(member) for name, member in recipe["members"].items()}
    name = recipe_name(recipe["name"])
    return _with_auxiliary(recipe) | {"name": name, "members": members}


def _with_auxiliary(owner: Fields) -> Fields:
    if not owner.get("teacher"):
        return owner
    keys = owner["teacher"].items()
    return owner | {"teacher": {"auxiliary" if k == "critic" else k: v for k, v in keys}}
