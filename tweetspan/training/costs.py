"""Rough time and memory for a run, from its encoders' sizes, before anything is loaded."""

import json
from dataclasses import dataclass

from tweetspan.recipes import schema
from tweetspan.spans.pieces import PASSAGE
from tweetspan.store import backbones, home, stored
from tweetspan.training.data import Split

# Operations a second that training reaches on one core, with and without bf16 in hardware.
_CORE_SPEEDS = 220e9, 70e9
_START = 10  # seconds to import and load
_STEP = 4e9  # a small network's fixed cost for each step, in operations
_TOKENS_A_CHARACTER = 0.32
_TUNING = 1.25  # predicting and scoring, on top of training

Schooling = dict[str, tuple[schema.Recipe, Split]]  # the recipes that are trained to teach


@dataclass(frozen=True, slots=True)
class Size:
    layers: int
    width: int
    words: int

    @property
    def weights(self) -> int:
        return 12 * self.layers * self.width**2


def size(settings: schema.Encoder) -> Size:
    """From the configuration if it is on disk, and otherwise from what the name suggests."""
    config = {}
    if folder := backbones.on_disk(settings.backbone, settings.revision):
        if (folder / home.MANIFEST).exists():
            config = stored.Part.read(stored.first_reader(folder) / stored.PART).encoder or {}
        else:
            config = json.loads((folder / "config.json").read_bytes())
    name = settings.backbone.lower()
    layers, width = (24, 1024) if "large" in name else (6, 384) if "mini" in name else (12, 768)
    layers = config.get("num_hidden_layers", layers)
    return Size(
        min(settings.depth or layers, layers),
        config.get("hidden_size", width),
        config.get("vocab_size", 50_000),
    )


def _loads(teacher: schema.Teacher, schooling: Schooling, texts: int) -> list[tuple[int, int]]:
    """For each reader that teaches, the unlabelled texts that it reads and its weights."""
    sources = [(schooling[n][0], rows) for n, rows in teacher.recipes.items() if n in schooling]
    if teacher.model:
        sources.append((stored.manifest(home.model(teacher.model)).recipe, teacher.rows or texts))
    readers: list[tuple[schema.Encoder, int]] = [
        (recipe.members[name].reader, min(rows, texts))
        for recipe, rows in sources
        for name in recipe.detecting()
    ]
    if teacher.critic and readers:
        encoder = schema.Encoder(backbone=teacher.critic.model, revision=teacher.critic.revision)
        readers.append((encoder, max(rows for _, rows in readers)))
    return [(rows, size(encoder).weights) for encoder, rows in readers]


def operations(
    recipe: schema.Recipe, split: Split, pseudo_rows: int = 0, schooling: Schooling | None = None
) -> dict[str, float]:
    """By stage, in the order of training."""
    schooling = schooling or {}
    asked = [t for t in split.rows if t.sentiment != "neutral" or not split.whole_neutral]
    characters = sum(min(len(tweet.text), 5 * PASSAGE) for tweet in asked)
    second_level = characters * (1 - 1 / recipe.data.folds)

    def encoder(settings: schema.Encoder, fit: schema.Fit, read: float) -> float:
        passes = (4 if settings.lora_rank else 6) + 4 * bool(getattr(settings, "adversarial", 0))
        return fit.epochs * read * _TOKENS_A_CHARACTER * passes * size(settings).weights

    once = {}
    for name, member in recipe.members.items():
        hidden = member.reader.hidden_share if member.reader.sentiment_input else 1
        rows = len(asked) + (len(split.rows) - len(asked)) * hidden * bool(
            member.reader.sentiment_weight
        )
        once[name] = encoder(member.reader, member.fit, characters * rows / len(asked))
    costs = {
        entry.folder: once[entry.name] * len(split.training_rows(entry.fold)) / len(split.rows)
        for entry in stored.readers(recipe)
    }
    if recipe.teachers():
        tokens = sum(min(len(t.text), 5 * PASSAGE) for t in split.rows) * _TOKENS_A_CHARACTER
        for entry in stored.readers(recipe):
            if entry.fold is None and (teacher := recipe.teacher_of(entry.name)):
                loads = _loads(teacher, schooling, pseudo_rows)
                more = max((rows for rows, _ in loads), default=0) / len(split.rows)
                epochs = teacher.epochs / recipe.members[entry.name].fit.epochs or 1
                costs[f"{entry.folder}-opinions"] = sum(
                    (1 + rows / len(split.rows)) * tokens * weights for rows, weights in loads
                )
                costs[entry.folder] = costs.pop(entry.folder) * epochs * (teacher.repeats + more)
        for name, (other, its_split) in reversed(schooling.items()):
            each = operations(other, its_split)
            needed = stored.teaching(other, stored.readers(other))
            costs = {f"{name}-{e.folder}": each[e.folder] for e in needed} | costs
            if list(other.members.values()) == [
                member.model_copy(update={"teacher": None})
                for member in map(recipe.members.get, recipe.folded())
                if member
            ]:  # its folds are this recipe's own
                costs |= {entry.folder: 0 for entry in needed if entry.fold is not None}
    elif pseudo_rows:
        costs |= {
            f"{name}-pseudo": cost * (1 + pseudo_rows / len(split.rows))
            for name, cost in costs.items()
        }
    for name, stacker in recipe.stackers.items():
        costs[f"stacker-{name}"] = stacker.fit.epochs * (
            second_level * 1000 * stacker.width**2 + _STEP * len(asked) / stacker.fit.batch_size
        )
    for name, reranker in recipe.rerankers.items():
        costs[f"reranker-{name}"] = encoder(
            reranker, reranker.fit, second_level * reranker.candidates
        )
    return costs


def seconds(costs: dict[str, float], cores: int) -> tuple[float, float]:
    """On a CPU: with bf16, and without."""
    total = _TUNING * sum(costs.values()) / cores
    return _START + total / _CORE_SPEEDS[0], 2 * _START + total / _CORE_SPEEDS[1]


def memory(*recipes: schema.Recipe) -> int:
    """Bytes for the largest single fit on a CPU: weights, optimiser and activations."""
    fits = [(m.reader, m.fit) for recipe in recipes for m in recipe.members.values()] + [
        (r, r.fit) for recipe in recipes for r in recipe.rerankers.values()
    ]

    def need(settings: schema.Encoder, fit: schema.Fit) -> int:
        shape = size(settings)
        held = 4 * shape.words * shape.width + shape.weights * (4 if settings.lora_rank else 20)
        return held + fit.batch_size * 50 * shape.layers * shape.width * 60

    return 600_000_000 + max(need(*fit) for fit in fits)
