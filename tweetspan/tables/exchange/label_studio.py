"""Label Studio's JSON and JSON-MIN. Its editor counts offsets in code points."""

import json
from collections.abc import Iterable
from typing import Any

from tweetspan.tables import columns
from tweetspan.tables.exchange.annotations import Annotation, Region, Unusable, from_utf16
from tweetspan.types import Post

TITLE, SUFFIX = "Label Studio", ".json"
type Record = dict[str, Any]


def recognises(record: Record) -> bool:
    return isinstance(record.get("data"), dict) or "annotation_id" in record


def text_of(record: Record) -> str | None:
    """The field with a usual name for a text, or else the only one that holds a string."""
    fields = record["data"] if isinstance(record.get("data"), dict) else record
    strings = {columns.plain(key): cell for key, cell in fields.items() if isinstance(cell, str)}
    named = [
        strings[name] for name in columns.NAMES["text"] + columns.OTHER_TEXT if name in strings
    ]
    if named:
        return named[0]
    return next(iter(strings.values())) if len(strings) == 1 else None


def annotations(record: Record, text: str) -> list[Annotation]:
    """People's, with the ground truth or else the latest last. Predictions are not labels."""
    if not isinstance(record.get("data"), dict):
        return [_annotation(_minimal_values(record, text), text)]
    given = record.get("annotations") or record.get("completions") or []
    given = [one for one in given if not one.get("was_cancelled")]
    given.sort(key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or ""))
    values = ([result.get("value", {}) for result in one["result"]] for one in given)
    return [_annotation(own, text) for own in values]


def write(posts: Iterable[Post]) -> str:
    return json.dumps([_task(post) for post in posts], ensure_ascii=False, indent=1) + "\n"


def _minimal_values(record: Record, text: str) -> list[Record]:
    """JSON-MIN mixes the labels with the task's own fields, so only sentiments are classes."""
    values: list[Record] = []
    for key, cell in record.items():
        if isinstance(cell, list | dict):
            values += [
                v for v in (cell if isinstance(cell, list) else [cell]) if isinstance(v, dict)
            ]
        elif cell and cell != text and columns.plain(key) in columns.NAMES["sentiment"]:
            values.append({"choices": [str(cell)]})
    return values


def _annotation(values: list[Record], text: str) -> Annotation:
    classes = [str(name) for value in values for name in value.get("choices", [])]
    regions = [
        _region(value, str(name), text) for value in values for name in value.get("labels", [])
    ]
    return Annotation(classes, regions)


def _region(value: Record, name: str, text: str) -> Region:
    """Scripts that make such files may count UTF-16 units. The region's own words tell which."""
    written = int(value["start"]), int(value["end"])
    words = value.get("text")
    for span in filter(None, (written, from_utf16(text, written))):
        if not words or _spaced(text[slice(*span)]) == _spaced(words):
            return Region(span, name)
    raise Unusable("offsets that do not fit the text")


def _spaced(words: str) -> list[str]:
    """Label Studio writes a line break in a region's words as a backslash and an n."""
    return words.replace("\\n", " ").split()


def _task(post: Post) -> Record:
    annotation = Annotation.of(post)
    results = [_result("sentiment", "choices", {"choices": [name]}) for name in annotation.classes]
    for region in annotation.regions:
        start, end = region.span
        value = {"start": start, "end": end, "text": post.text[start:end], "labels": [region.name]}
        results.append(_result("label", "labels", value))
    numbered = [{"id": f"r{number}", **result} for number, result in enumerate(results)]
    return {"data": {"text": post.text}, "annotations": [{"result": numbered}]}


def _result(control: str, kind: str, value: Record) -> Record:
    return {"from_name": control, "to_name": "text", "type": kind, "value": value}
