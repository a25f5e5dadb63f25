"""Rough time and memory for a run, from its encoders' sizes, before anything is loaded."""

from dataclasses import dataclass

from tweetspan.recipes import schema
from tweetspan.spans.pieces import PASSAGE
from tweetspan.store import backbones, home, stored
from tweetspan.training.data import Split

# Operations a second that training reaches on one core, with and without bf16 in hardware.
_CORE_SPEEDS = 220e9, 70e9
# Those assumed for a modest GPU and for a recent one, in bf16. Batches of 32 tweets fill neither.
_GPU_SPEEDS = 5e12, 25e12
_START = 10  # seconds to import and load
_STEP = 4e9  # a small network's fixed cost for each step, in operations
_TOKENS_A_CHARACTER = 0.32
_TUNING = 1.25  # predicting and scoring, on top of training

type TeacherRecipes = dict[
    str, tuple[schema.Recipe, Split]
]  # the recipes that are trained to teach


@dataclass(frozen=True, slots=True)
class Size:
    layers: int
    width: int
    words: int
    shared: bool  # whether its layers have one set of weights, as ALBERT's do

    @property
    def weights(self) -> int:
        return 12 * self.layers * self.width**2

    @property
    def parameters(self) -> int:
        """All that are stored, with the embeddings of words and positions."""
        return self.weights // (self.layers if self.shared else 1) + (self.words + 512) * self.width


def size(settings: schema.Encoder) -> Size:
    """From the configuration if it is on disk, and otherwise from what the name suggests."""
    config = backbones.configuration(settings.backbone, settings.revision)
    name = settings.backbone.lower()
    layers, width = (24, 1024) if "large" in name else (6, 384) if "mini" in name else (12, 768)

    def first(*keys: str) -> int | None:  # DistilBERT and BART have names of their own
        return next((config[key] for key in keys if key in config), None)

    layers = first("num_hidden_layers", "n_layers", "encoder_layers") or layers
    return Size(
        min(settings.depth or layers, layers),
        first("hidden_size", "dim", "d_model") or width,
        config.get("vocab_size", 50_000),
        config.get("model_type") == "albert",
    )


def operations(
    recipe: schema.Recipe, split: Split, unlabelled: int, teachers: TeacherRecipes
) -> dict[str, float]:
    """By stage, in the order of training."""
    costs = {
        f"{name}-{entry.folder}": _reader(other, entry, its_split)
        for name, (other, its_split) in teachers.items()
        for entry in stored.teachers(other, stored.readers(other))
    }
    trained = [member for other, _ in teachers.values() for member in other.members.values()]
    own = {}
    for entry in stored.readers(recipe):
        member, teacher = recipe.members[entry.name], recipe.teacher_of(entry.name)
        if teacher and entry.fold is None:
            readers = _teaching(teacher, teachers, unlabelled)
            own[f"{entry.folder}-soft-targets"] = sum(
                _tokens(split, len(split.rows) + len(split.extra) + texts) * weights
                for texts, weights in readers
            )
            own[entry.folder] = _student(member, teacher, split, max(n for n, _ in readers))
        else:  # a fold that is also a teacher's is trained once
            shared = member.model_copy(update={"teacher": None}) in trained
            own[entry.folder] = 0 if shared else _reader(recipe, entry, split)
    if unlabelled and not recipe.teachers():
        more = 1 + unlabelled / len(split.rows)
        own |= {f"{name}-pseudo": cost * more for name, cost in own.items()}
    return costs | own | _second_level(recipe, split)


def _tokens(split: Split, rows: float) -> float:
    """In so many rows like the data's."""
    lengths = [min(len(row.text), 5 * PASSAGE) for row in split.rows or split.extra]
    return rows * sum(lengths) / len(lengths) * _TOKENS_A_CHARACTER


def _charged(split: Split) -> float:
    """The share of rows in which a span is sought."""
    sought = [t.sentiment != "neutral" or not split.whole_neutral for t in split.rows]
    return sum(sought) / len(sought) if sought else 1


def _epoch(settings: schema.Encoder, split: Split, rows: float) -> float:
    passes = 4 if settings.lora_rank else 6
    if isinstance(settings, schema.Reader):
        hidden = settings.hidden_share if settings.sentiment_input else 1
        rows *= _charged(split) + (1 - _charged(split)) * (
            hidden if settings.sentiment_weight else 0
        )
        passes += 4 if settings.adversarial else 0
    return _tokens(split, rows) * passes * size(settings).weights


def _extra_rows(member: schema.Member, split: Split, every: bool) -> int:
    used = (post for post in split.extra if every or post.span)
    return sum(member.fit.repeats.get(post.source, 1) for post in used)


def _reader(recipe: schema.Recipe, entry: stored.Entry, split: Split) -> float:
    member = recipe.members[entry.name]
    extra = _extra_rows(member, split, every=not member.reader.sentiment_input)
    rows = len(split.training_rows(entry.fold)) + extra
    return member.fit.epochs * _epoch(member.reader, split, rows)


def _student(member: schema.Member, teacher: schema.Teacher, split: Split, texts: int) -> float:
    rows = teacher.repeats * len(split.rows) + _extra_rows(member, split, every=True) + texts
    return (teacher.epochs or member.fit.epochs) * _epoch(member.reader, split, rows)


def _teaching(
    teacher: schema.Teacher, trained: TeacherRecipes, texts: int
) -> list[tuple[int, int]]:
    """For each network that teaches, the unlabelled texts that it reads and its weights."""
    sources = [(trained[name][0], rows) for name, rows in teacher.recipes.items()]
    if teacher.model:
        sources.append((stored.manifest(home.model(teacher.model)).recipe, teacher.rows or texts))
    networks: list[tuple[schema.Encoder, int]] = [
        (recipe.members[name].reader, min(rows, texts))
        for recipe, rows in sources
        for name in recipe.detecting()
    ]
    most = max(rows for _, rows in networks)
    for one in filter(None, (teacher.auxiliary, teacher.embedder)):
        networks.append((schema.Encoder(backbone=one.model, revision=one.revision), most))
    return [(rows, size(encoder).weights) for encoder, rows in networks]


def _second_level(recipe: schema.Recipe, split: Split) -> dict[str, float]:
    rows = len(split.rows) * _charged(split) * (1 - 1 / recipe.data.folds)
    characters, costs = _tokens(split, rows) / _TOKENS_A_CHARACTER, {}
    for name, stacker in recipe.stackers.items():
        epoch = characters * 1000 * stacker.width**2 + _STEP * rows / stacker.fit.batch_size
        costs[f"stacker-{name}"] = stacker.fit.epochs * epoch
    for name, reranker in recipe.rerankers.items():
        epoch = _epoch(reranker, split, rows * reranker.candidates)
        costs[f"reranker-{name}"] = reranker.fit.epochs * epoch
    return costs


def seconds(costs: dict[str, float], cores: int) -> tuple[float, float]:
    """On a CPU: with bf16, and without."""
    total = _TUNING * sum(costs.values()) / cores
    return _START + total / _CORE_SPEEDS[0], 2 * _START + total / _CORE_SPEEDS[1]


def gpu_time(costs: dict[str, float]) -> str:
    total, (slow, fast) = _TUNING * sum(costs.values()), _GPU_SPEEDS
    least, most = total / fast / 3600, total / slow / 3600
    hours = f"{least:,.1f} to {most:,.1f} hours" if most >= 1 else "under an hour"
    return (
        f"Time on one GPU: {hours}. This is an estimate from {total:.1e} operations at an assumed "
        f"{slow / 1e12:g} to {fast / 1e12:g} TFLOP/s, not a measurement."
    )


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
