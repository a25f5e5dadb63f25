"""Every setting of a training run. docs/training.md explains each."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Head = Literal["conditional", "characters", "inside", "token_sentiment", "opinions", "embedding"]
TEXT_HEADS = {"opinions", "embedding"}  # these are about the text, whatever its sentiment
READER_SOURCES = ("span", "conditional", "characters")
PER_TOKEN = {"inside": "score_per_token", "token_sentiment": "sentiment_per_token"}  # by head


def member_score(member: str, score: str) -> str:
    """The name of a score that one member gives alone."""
    return f"{member}_{score}"


def _reader_scores(heads: Collection[str]) -> list[str]:
    return [
        "qa_prob",
        "boundary_prob",
        *(name for head, name in PER_TOKEN.items() if head in heads),
    ]


def _added(default: Any) -> Any:
    """A setting that is left out at its default, so stages stored without it keep their hashes."""
    return Field(default, exclude_if=lambda value: value == default)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(Section):
    label_shift: Literal["auto", "on", "off"] = "auto"
    folds: Count = 1
    refit: bool = False  # ship one reader trained on all the folds, not one for each
    holdout: float = Field(0.07, ge=0, le=0.5)
    max_rows: int = Field(0, ge=0)  # 0: all of them
    min_rows: int = _added(2000)  # to start from a hub backbone; fewer give a collapsed model
    split_seed: int = Field(0, ge=0)
    pseudo_confidence: Share = 0.35


class Fit(Section):
    epochs: Count = 3
    batch_size: Count = 32
    learning_rate: float = Field(1e-4, gt=0)
    head_learning_rate: float = Field(1e-3, gt=0)
    layer_decay: float = Field(1.0, gt=0, le=1)
    weight_decay: float = Field(0.01, ge=0)
    schedule: Literal["linear", "cosine", "one_cycle"] = "linear"
    cycles: Count = 1
    warmup: float = Field(0.06, ge=0, lt=1)
    frozen: Share = 0.0  # share of the steps in which only the heads learn
    average: Share = 0.0  # share of the steps, at the end, whose weights are averaged (SWA)
    precision: Literal["auto", "fp32"] = "auto"
    checkpoint_seconds: float = Field(60, ge=0)
    seed: int = Field(0, ge=0, lt=2**32)
    repeats: dict[str, Count] = _added({})  # how often an epoch has each extra row, by its source


class Encoder(Section):
    backbone: str
    revision: str = "main"
    depth: int = Field(0, ge=0)  # 0: every layer
    lora_rank: int = Field(0, ge=0)  # 0: full fine-tuning
    freeze_words: bool = True
    reinitialise: int = Field(0, ge=0)
    dropout: float = Field(0.1, ge=0, lt=1)
    quick_gelu: bool = _added(False)  # in place of the backbone's GELU

    @model_validator(mode="after")
    def _fresh_layers_are_trained(self) -> Self:
        if self.lora_rank and self.reinitialise:
            raise ValueError("reinitialise needs full fine-tuning, so lora_rank must be 0")
        return self


class Reader(Encoder):
    sentiment_input: bool = True
    split_punctuation: bool = True
    shapes: bool = True
    layers: tuple[int, ...] = Field((-1,), min_length=1)
    pooling: Literal["join", "mean", "max"] = "join"
    head_width: int = Field(128, ge=0)  # 0: linear heads
    pair_rank: int = Field(16, ge=0)
    joint: bool = True
    multi_sample_dropout: bool = False
    smoothing: Literal["uniform", "neighbour", "jaccard", "overlap"] = "uniform"
    smoothing_share: Share = 0.0
    heads: tuple[Head, ...] = ()
    head_weight: float = Field(0.5, ge=0)
    inner_width: int = Field(128, ge=2, multiple_of=2)
    beam: Count = 3
    sentiment_weight: float = Field(0.0, ge=0)  # 0: no tweet sentiment head
    hidden_share: Share = 0.25
    adversarial: Share = _added(0.0)  # FGM's step, against the length of one token's embedding
    augment: bool = _added(False)  # swap identity terms and names, and add typos

    @property
    def span_heads(self) -> set[str]:
        return {name for name in self.heads if name not in TEXT_HEADS}

    @model_validator(mode="after")
    def _heads_know_the_sentiment(self) -> Self:
        if self.span_heads and not self.sentiment_input:
            raise ValueError("extra heads for the span need sentiment_input")
        plain = self.sentiment_weight and self.split_punctuation and not self.sentiment_input
        if TEXT_HEADS & set(self.heads) and not plain:
            raise ValueError(
                "the opinions and embedding heads need a sentiment_weight, split_punctuation, "
                "and no sentiment_input"
            )
        return self


class Pretrained(Section):
    model: str  # a Hugging Face name, or a folder
    revision: str = "main"


class Auxiliary(Pretrained):
    """A classifier with the labels negative and positive."""

    weight: float = Field(0.2, ge=0, le=1)


class Teacher(Section):
    model: str = ""  # one that is trained already
    rows: int = Field(0, ge=0)  # of the unlabelled texts, for it to label; 0: all of them
    # Recipes whose readers are trained first, and how many unlabelled texts each labels.
    recipes: dict[Name, Annotated[int, Field(ge=0)]] = _added({})
    share: Share = 0.5  # of a labelled row's target
    repeats: Count = _added(1)  # of the labelled rows, in an epoch
    epochs: Annotated[int, Field(ge=0)] = _added(0)  # the student's; 0: `fit.epochs`
    batch_size: Annotated[int, Field(ge=0)] = _added(0)  # likewise
    spans_only: tuple[Name, ...] = _added(())  # recipes, or "model", that teach nothing else
    auxiliary: Auxiliary | None = _added(None)  # for the unlabelled texts' sentiment
    embedder: Pretrained | None = _added(None)  # a sentence encoder, for the embedding head


class Adapt(Section):
    model: str  # a trained one, to continue from
    rehearsed: int = Field(1000, ge=0)  # texts that ship, on which it is to answer as before


class Member(Section):
    reader: Reader
    fit: Fit = Fit()
    seeds: Count = 1
    folded: bool = _added(True)  # False: trained on all the rows only
    teacher: Teacher | None = _added(None)  # for its reader of all the rows


class Stacker(Section):
    kind: Literal["rnn", "cnn", "wavenet"]
    width: int = Field(64, ge=8, multiple_of=8)
    smoothing_share: Share = 0.1
    fit: Fit = Fit()


class Reranker(Encoder):
    kind: Literal["regressor", "classifier"]
    candidates: int = Field(5, ge=2)
    fit: Fit = Fit()

    @property
    def score_name(self) -> str:
        return "predicted_jaccard" if self.kind == "regressor" else "external_score"


class Decoder(Section):
    sources: dict[str, float] = {"span": 1.0}
    propose: Literal["probability", "expected_jaccard", "boundary_prob"] = "probability"
    candidates: Count = 5
    scores: dict[str, float] = {"probability": 1.0}
    temperature: float = Field(1.0, gt=0)
    fit_sources: bool = False
    fit_scores: bool = False
    on_demand: bool = False  # the readers answer alone unless `thorough` is asked for
    detectors: tuple[Name, ...] = _added(())  # members that give sentiment and opinions; (): all
    early_exit: float = _added(0.0)  # the expected Jaccard from which those answer alone; 0: never


class Recipe(Section):
    name: str
    size: str
    description: str = ""
    data: Data = Data()
    members: dict[Name, Member] = Field(min_length=1)
    stackers: dict[Name, Stacker] = {}
    rerankers: dict[Name, Reranker] = {}
    decoder: Decoder = Decoder()
    teacher: Teacher | None = None  # for members that have none of their own
    adapt: Adapt | None = _added(None)

    def teacher_of(self, member: str) -> Teacher | None:
        return self.members[member].teacher or self.teacher

    def teachers(self) -> list[Teacher]:
        return [teacher for name in self.members if (teacher := self.teacher_of(name))]

    def folded(self) -> list[str]:
        return [name for name, member in self.members.items() if member.folded]

    def detecting(self) -> list[str]:
        return [name for name, member in self.members.items() if member.reader.sentiment_weight]

    def encoders(self) -> list[Encoder]:
        return [*(member.reader for member in self.members.values()), *self.rerankers.values()]

    def heads(self) -> set[str]:
        return {head for member in self.members.values() for head in member.reader.heads}

    def source_names(self) -> list[str]:
        return ["span", *(name for name in READER_SOURCES if name in self.heads()), *self.stackers]

    def score_names(self) -> list[str]:
        """Those that a candidate carries. It has a member's own only if they are weighed."""
        return [
            *("probability", "expected_jaccard", *_reader_scores(self.heads())),
            *(name for name in self._member_scores() if name in self.decoder.scores),
            *(reranker.score_name for reranker in self.rerankers.values()),
        ]

    def _member_scores(self) -> list[str]:
        """A member without folds has none, as it is absent from out-of-fold predictions."""
        return [
            member_score(name, score)
            for name in self.folded()
            for score in _reader_scores(self.members[name].reader.heads)
        ]

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        if (self.stackers or self.rerankers) and self.data.folds < 2:
            raise ValueError(
                "stackers and rerankers learn out of fold, so data.folds must be 2 or more"
            )
        if not set(self.decoder.detectors) <= set(self.detecting()):
            raise ValueError("decoder.detectors must name members that have a sentiment_weight")
        if not 0 <= self.decoder.early_exit <= 1:
            raise ValueError("decoder.early_exit is an expected Jaccard, from 0 to 1")
        if self.decoder.early_exit and not (self.decoder.on_demand and self.decoder.detectors):
            raise ValueError("decoder.early_exit needs decoder.on_demand and decoder.detectors")
        if not self.folded():
            raise ValueError("at least one member must be folded")
        for name, member in self.members.items():
            if member.reader.span_heads and not member.folded:
                raise ValueError("only a folded member can have extra heads for the span")
            if not (teacher := self.teacher_of(name)):
                continue
            if not (teacher.model or teacher.recipes):
                raise ValueError("a teacher needs a model or recipes")
            if member.folded and self.data.folds > 1 and not self.data.refit:
                raise ValueError("a teacher has seen every fold, so set data.refit or use one fold")
            if not member.reader.split_punctuation:
                raise ValueError("only a reader with split_punctuation can be distilled")
        if min(self.decoder.sources.values(), default=0) < 0 or not any(
            self.decoder.sources.values()
        ):
            raise ValueError("decoder.sources needs weights of 0 or more, one of them above 0")
        for key, valid in ("sources", self.source_names()), ("scores", self.score_names()):
            for name in getattr(self.decoder, key).keys() - set(valid):
                raise ValueError(f"decoder.{key} has no {name!r}; choose from {', '.join(valid)}")
        return self
