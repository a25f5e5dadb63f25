"""The stored form of a model: a manifest, and a folder for each trained part.

docs/models.md describes the format. Nothing in it is code or a pickle.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from tokenizers import Tokenizer

from tweetspan.errors import TweetspanError, first_line
from tweetspan.recipes import schema
from tweetspan.store import hashes, home, migrations, weights
from tweetspan.store.hashes import Hashes

FORMAT = 1
PART, WEIGHTS, TOKENIZER, SEEN = (
    "part.json",
    "weights.safetensors",
    "tokenizer.json",
    "seen.safetensors",
)


def too_new(path: Path) -> TweetspanError:
    return TweetspanError(f"{path} was written by a newer tweetspan. Upgrade to open it.")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)
    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = json.loads(path.read_bytes())
            if fields["format"] <= cls.model_fields["format"].default:
                return cls.model_validate(migrations.upgraded(cls.__name__, fields))
        except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
            raise TweetspanError(f"{path} is missing or damaged: {first_line(error)}") from None
        raise too_new(path)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"


class Part(Record):
    """One trained network."""

    format: int = 3
    reader: schema.Reader | None = None
    stacker: schema.Stacker | None = None
    reranker: schema.Reranker | None = None
    members: int = 0  # whose probabilities a stacker reads
    # The encoder's configuration, if all of its weights are here. Otherwise these are adapters for
    # the backbone that the settings name.
    encoder: dict[str, Any] | None = None
    seconds: float = 0
    examples: int = 0


class Entry(BaseModel):
    """A part's place in a model."""

    model_config = ConfigDict(frozen=True)
    role: Literal["reader", "stacker", "reranker"]
    name: schema.Name
    fold: int | None = None  # the one that a reader did not train on
    seed: int = 0
    # The shipped ensemble holds no second copy of the reader that is `fast`.
    kept_in: Literal["fast"] | None = Field(None, exclude_if=lambda name: name is None)

    @property
    def folder(self) -> str:
        fold = "" if self.fold is None else f"-fold{self.fold}"
        return f"{self.role}-{self.name}{fold}" + (f"-seed{self.seed}" if self.seed else "")


class Calibration(BaseModel):
    """Fitted on rows that no part trained on."""

    model_config = ConfigDict(frozen=True)
    sentiment_temperature: float = 1.0
    sentiment_bias: tuple[float, float, float] = (0, 0, 0)  # added to the logits after that
    confidence: dict[str, float] = {"expected_jaccard": 1.0}  # a linear map, with "constant"


class Tuned(BaseModel):
    """One way for a model to answer."""

    model_config = ConfigDict(frozen=True)
    decoder: schema.Decoder  # with any fitted weights
    calibration: Calibration = Calibration()

    def uses(self, entry: Entry, recipe: schema.Recipe) -> bool:
        if entry.role == "reranker":
            return recipe.rerankers[entry.name].score_name in self.decoder.scores
        return entry.role == "reader" or entry.name in self.decoder.sources


class Manifest(Record):
    format: int = 4
    name: str
    hash: Annotated[str, StringConstraints(max_length=64)] = ""  # of the parts' weights
    recipe: schema.Recipe
    parts: list[Entry]
    shifted: bool  # whether its training labels had the competition's shift
    whole_neutral: float | None  # if neutral texts are answered whole, the Jaccard that scores
    stages: dict[str, Tuned] = Field(min_length=1)  # the model as it stands after each

    @property
    def thorough(self) -> str:
        return list(self.stages)[-1]

    @property
    def usual(self) -> str:
        """The last stage, unless the recipe keeps its stackers and ranking on demand."""
        if not self.recipe.decoder.on_demand:
            return self.thorough
        return "heads" if "heads" in self.stages else next(iter(self.stages))


def manifest(folder: Path) -> Manifest:
    return Manifest.read(folder / home.MANIFEST)


def verified(folder: Path) -> Manifest:
    """The manifest of a model whose weights are as they were written."""
    found = manifest(folder)
    files = [part(folder, e) / WEIGHTS for e in sorted(found.parts, key=lambda e: e.folder)]
    if not all(file.is_file() for file in files) or found.hash != hashes.of_values(
        [hashes.sha256(file) for file in files]
    ):
        raise TweetspanError(
            f"In {folder}, a part's {WEIGHTS} is missing or damaged: the weights do not match "
            f"their hash in {home.MANIFEST}. Copy, install or train the model again."
        )
    return found


def part(folder: Path, entry: Entry) -> Path:
    """The folder of one of a model's parts."""
    return first_reader(home.model(entry.kept_in)) if entry.kept_in else folder / entry.folder


def first_reader(folder: Path) -> Path:
    return part(folder, manifest(folder).parts[0])


def teachers(recipe: schema.Recipe, entries: list[Entry]) -> list[Entry]:
    """The readers that can teach: a seed of each member that detects, by fold if it has folds."""
    able = [
        e for e in entries if e.role == "reader" and e.name in recipe.detecting() and not e.seed
    ]
    folded = {entry.name for entry in able if entry.fold is not None}
    return [entry for entry in able if entry.fold is not None or entry.name not in folded]


def readers(recipe: schema.Recipe) -> list[Entry]:
    """Every reader that a recipe trains."""
    folds: list[int | None] = [*range(recipe.data.folds)] if recipe.data.folds > 1 else []
    if recipe.data.refit or not folds:
        folds.append(None)
    return [
        Entry(role="reader", name=name, fold=fold, seed=seed)
        for name, member in recipe.members.items()
        for fold in (folds if member.folded else [None])
        for seed in range(member.seeds)
    ]


def seen(folder: Path) -> Hashes:
    """The texts that a model or stage, or any model it learnt from, was trained on."""
    return weights.load(folder / SEEN)["texts"]


_parsed_tokenizer = lru_cache(maxsize=2)(Tokenizer.from_buffer)  # parts of one backbone share one


def tokenizer_file(part: Path) -> Path:
    """A part's own, or else the one that the parts of a shipped model share."""
    shared = part.parent / TOKENIZER
    return shared if shared.exists() and not (part / TOKENIZER).exists() else part / TOKENIZER


def tokenizer(folder: Path) -> Tokenizer:
    try:
        return _parsed_tokenizer(tokenizer_file(folder).read_bytes())
    except Exception as error:  # tokenizers raises nothing narrower
        raise TweetspanError(
            f"{folder / TOKENIZER} is missing or damaged: {first_line(error)}"
        ) from None
