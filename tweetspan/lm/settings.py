"""The ladder's seven models as the book sets them, and what a student can change. No torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from tweetspan.errors import TweetspanError, unknown
from tweetspan.recipes.schema import Section


class Experiment(Section):
    model: int = Field(ge=1, le=7)
    epochs: int = Field(15, ge=1, le=200)
    rate: float = Field(3e-3, gt=0, le=1)
    weight_decay: float = Field(0.01, ge=0)
    width: int = Field(64, ge=4, le=1024)
    length: int = Field(16, ge=3, le=256)  # models 1 to 3 always read three tokens
    identity: bool = False
    depth: int = Field(2, ge=1, le=6)  # from model 5
    dropout: float = Field(0, ge=0, lt=1)  # this and the next three: model 7
    ar: float = Field(0, ge=0)
    tar: float = Field(0, ge=0)
    tied: bool = False
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def reads(self) -> int:
        return 3 if self.model <= 3 else self.length

    def title(self) -> str:
        """Its model, and how it differs from the book's."""
        own, book = self.model_dump(), PRESETS[str(self.model)].model_dump()
        changes = [f"{key} {value}".lower() for key, value in own.items() if value != book[key]]
        return ", ".join([f"Model {self.model}", *changes])


class Rung(NamedTuple):
    network: str  # its class in ladder.py
    adds: str
    book: float  # the accuracy of the book's one run
    settings: dict[str, Any]


_REGULARISED = {"rate": 1e-2, "weight_decay": 0.1, "dropout": 0.4, "ar": 2, "tar": 1, "tied": True}
RUNGS = {
    1: Rung(
        "Unrolled", "Three words in, one shared hidden layer.", 0.494, {"epochs": 4, "rate": 1e-3}
    ),
    2: Rung("Loop", "The same as a loop: a recurrent network.", 0.470, {"epochs": 4, "rate": 1e-3}),
    3: Rung("Stateful", "The state is kept across batches, and detached.", 0.589, {"epochs": 10}),
    4: Rung("EveryStep", "A prediction after every token, for more signal.", 0.640, {}),
    5: Rung("Stacked", "Two stacked RNN layers.", 0.488, {}),
    6: Rung("Lstm", "LSTM layers, whose gates keep gradients alive.", 0.759, {"rate": 1e-2}),
    7: Rung("Regularised", "Dropout, AR, TAR, weight decay and tied weights.", 0.869, _REGULARISED),
}
PRESETS = {str(number): Experiment(model=number, **rung.settings) for number, rung in RUNGS.items()}
PRESETS["tuned"] = PRESETS["7"].model_copy(update={"length": 64, "weight_decay": 1.0, "epochs": 30})
FIRST_MODEL = {"length": 4, "depth": 5, "dropout": 7, "ar": 7, "tar": 7, "tied": 7}  # that has each


def load(preset: str, overrides: Sequence[str] = ()) -> Experiment:
    if preset not in PRESETS:
        raise unknown("language model", preset, PRESETS)
    values = PRESETS[preset].model_dump()
    keys = [key for key in values if key != "model" and FIRST_MODEL.get(key, 1) <= values["model"]]
    for key, _, value in (override.partition("=") for override in overrides):
        if key.strip() not in keys:
            raise unknown(f"setting of model {preset}", key, keys)
        values[key.strip()] = value.strip()
    try:
        return Experiment.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        raise TweetspanError(f"Setting {fault['loc'][0]}: {fault['msg']}.") from None
