"""Recipes: named settings for a training run, kept as TOML beside this file."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tweetspan.errors import TweetspanError, first_line, unknown
from tweetspan.recipes.schema import Data, Decoder, Fit, Reader, Recipe, Section, Teacher

SIZES = ("smoke", "cpu", "gpu", "full")
_FOLDER = Path(__file__).parent
_SECTIONS: dict[str, type[Section]] = {
    "data": Data,
    "reader": Reader,
    "fit": Fit,
    "decoder": Decoder,
}
_OPTIONAL = {"stackers", "rerankers", "teacher", "adapt"}
_WHOLE_TABLES = ("sources", "scores", "repeats")  # each is one value, which is replaced whole
_PER_MEMBER = ("reader", "fit", "seeds")

Flat = dict[str, Any]  # dotted key to value


def names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("[!_]*.toml"))


def load(name: str, size: str = "cpu", overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a TOML file, at one size, with `KEY=VALUE` overrides applied."""
    if size not in SIZES:
        raise unknown("size", size, SIZES)
    values = _read(name, size, ()) | {"name": Path(name).stem, "size": size}
    recipe = _validate(values)
    changes: Flat = {}
    for override in overrides:
        key, equals, value = (part.strip() for part in override.partition("="))
        if not equals:
            raise TweetspanError(f"Write a setting as KEY=VALUE, not {override!r}.")
        if key not in _short_keys() and not _has(recipe, key.split(".")):
            own = [key for key in settings(recipe) if _OPTIONAL & set(key.split("."))]
            raise unknown("recipe key", key, [*_short_keys(), *own])
        changes |= _to_members({key: _literal(value)}, list(recipe.members))
    return _validate(values | _unpinned(changes))


def settings(recipe: Recipe) -> Flat:
    """Every setting under its full dotted key, in the form that a TOML file takes."""
    about = {"name", "size", "description"}
    return _flatten(recipe.model_dump(mode="json", exclude=about, exclude_none=True))


def to_toml(recipe: Recipe) -> str:
    """A file that `load` reads back as the same recipe, at any size."""

    def value(item: Any) -> str:
        if isinstance(item, dict):
            return f"{{ {', '.join(f'{value(key)} = {weight}' for key, weight in item.items())} }}"
        return json.dumps(item, ensure_ascii=False)

    tables: dict[str, str] = {}  # in the recipe's order, which stackers' inputs follow
    for key, item in settings(recipe).items():
        parent, _, leaf = key.rpartition(".")
        tables[parent] = tables.get(parent, f"\n[{parent}]\n") + f"{leaf} = {value(item)}\n"
    return f"description = {value(recipe.description)}\n" + "".join(tables.values())


def _read(name: str, size: str, including: tuple[str, ...]) -> Flat:
    """What the file includes, then its own keys, then those of its table for this size."""
    built_in = name in names() or (including and name == "_shared")
    path = _FOLDER / f"{name}.toml" if built_in else Path(name)
    if path.suffix != ".toml" or not path.is_file():
        raise unknown("recipe", name, [*names(), "or the path of a .toml file"])
    if name in including:
        raise TweetspanError(f"The recipe {name} includes itself.")
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise TweetspanError(f"{path.name} is not valid TOML: {first_line(error)}") from None
    own = {key: value for key, value in _flatten(written).items() if key.split(".")[0] not in SIZES}
    for table in ("cpu", "gpu") if size == "gpu" else (size,):  # `gpu` builds on `cpu`
        own |= _unpinned(_flatten(written[table])) if isinstance(written.get(table), dict) else {}
    includes = own.pop("include", [])
    values: Flat = {}
    for included in includes if isinstance(includes, list) else [includes]:
        values |= _read(str(included), size, (*including, name))
    members = _members(own) or _members(values) or ["main"]
    for member in members:
        if other := own.pop(f"members.{member}.like", None):
            for key, value in _read(str(other), size, (*including, name)).items():
                if key.startswith("members.main."):
                    values[key.replace("main", member, 1)] = value
    return values | _unpinned(_to_members(own, members))


def _unpinned(changes: Flat) -> Flat:
    """A change of backbone must not keep the revision that the old one was pinned to."""
    changed = [
        key for key in changes if key.endswith((".backbone", ".auxiliary.model", ".embedder.model"))
    ]
    return {f"{key.rpartition('.')[0]}.revision": "main" for key in changed} | changes


def _members(values: Flat) -> list[str]:
    return list(dict.fromkeys(key.split(".")[1] for key in values if key.startswith("members.")))


def _to_members(values: Flat, members: list[str]) -> Flat:
    """`reader.*`, `fit.*` and `seeds` are short for the same key under every member."""
    short = {key: value for key, value in values.items() if key.split(".")[0] in _PER_MEMBER}
    spread = {f"members.{name}.{key}": value for name in members for key, value in short.items()}
    return spread | {key: value for key, value in values.items() if key not in short}


def _has(value: object, path: list[str]) -> bool:
    """Whether a dotted key names a setting, be it one that is left out at its default."""
    head, *rest = path
    if isinstance(value, Teacher) and head in ("auxiliary", "embedder", "recipes"):
        return len(rest) == 1  # these may be added to
    if not isinstance(value, Section | dict) or isinstance(value, Decoder):
        return False
    found = dict(value).get(head)
    if rest:
        return _has(found, rest)
    return not isinstance(value, Recipe) and not isinstance(found, Section | dict | None)


def _short_keys() -> list[str]:
    keys = [f"{name}.{key}" for name, section in _SECTIONS.items() for key in section.model_fields]
    return [*keys, "seeds"]


def _literal(text: str) -> Any:
    """Lists and tables are written as in TOML. Pydantic converts the rest from text."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if text[:1] in "[{\"'" else text
    except ValueError:
        return text


def _validate(values: Flat) -> Recipe:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *parents, leaf = key.split(".")
        branch = tree
        for parent in parents:
            if not isinstance(branch := branch.setdefault(parent, {}), dict):
                raise TweetspanError(f"Recipe key {parent} must be a table.")
        branch[leaf] = value
    try:
        return Recipe.model_validate(tree)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            raise unknown("recipe key", key, _short_keys()) from None
        cause = fault["msg"].removeprefix("Value error, ")
        raise TweetspanError(f"Recipe{key and ' key '}{key}: {cause}.") from None


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Flat:
    flat: Flat = {}
    for key, value in tree.items():
        if isinstance(value, dict) and key not in _WHOLE_TABLES:
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
