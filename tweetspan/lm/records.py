"""What the lab stores: a folder for each model, and tables of results. No torch."""

from pathlib import Path

from pydantic import BaseModel, Field

from tweetspan.lm.settings import Experiment
from tweetspan.store import home
from tweetspan.store.stored import Record

SHIPPED = home.BUNDLE / "artifacts" / "lm"
CARD, LADDER, TRANSFER = "lm.json", "ladder.json", "transfer.json"
STARTS = ("from scratch", "general model", "general and tweet model")


class Epoch(BaseModel):
    train_loss: float
    valid_loss: float
    accuracy: float


class Card(Record):
    """Beside `weights.safetensors`."""

    experiment: Experiment | None = None  # None for an AWD-LSTM
    vocabulary: list[str]
    epochs: list[Epoch] = Field(default_factory=list)
    baseline: float = 0  # the accuracy of always answering with the commonest token
    seconds: float = 0
    hash: str = ""  # of the weights; models from before 0.5.0 have none

    @classmethod
    def of(cls, folder: Path) -> "Card":
        return cls.read(folder / CARD)


class Ladder(Record):
    accuracies: dict[str, list[float]]  # by preset, for each seed


class Transfer(Record):
    labels: list[int]
    accuracies: dict[str, list[list[float]]]  # by start, then number of labels, then seed
    rows: int  # that they are measured on
    all_labels: int  # the kept classifier's, and its accuracy
    accuracy: float
