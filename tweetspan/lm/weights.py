"""Between the lab's networks and their folders."""

from pathlib import Path

import torch
from torch import nn

from tweetspan.errors import TweetspanError
from tweetspan.lm import ladder, records
from tweetspan.lm.awd import AwdLstm
from tweetspan.store import atomic, hashes, stored, weights


def save(folder: Path, network: nn.Module, card: records.Card) -> None:
    with atomic.replacing(folder) as scratch:
        scratch.mkdir(parents=True)
        arrays = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
        weights.save(scratch / stored.WEIGHTS, arrays)
        card = card.model_copy(update={"hash": hashes.of_files([scratch / stored.WEIGHTS])})
        (scratch / records.CARD).write_text(card.model_dump_json(), encoding="utf-8")


def fill[Network: nn.Module](network: Network, folder: Path) -> Network:
    arrays = weights.load_float(folder / stored.WEIGHTS)
    if records.Card.of(folder).hash not in ("", hashes.of_files([folder / stored.WEIGHTS])):
        raise TweetspanError(f"{folder / stored.WEIGHTS} is damaged: it does not match its hash.")
    try:
        network.load_state_dict({name: torch.from_numpy(values) for name, values in arrays.items()})
    except RuntimeError:
        raise TweetspanError(f"The weights in {folder} do not match its settings.") from None
    return network.eval()


def language_model(folder: Path) -> tuple[ladder.LanguageModel, records.Card]:
    """A fresh copy: a model carries its state, so threads cannot share one."""
    card = records.Card.of(folder)
    words = len(card.vocabulary)
    return fill(
        ladder.build(card.experiment, words) if card.experiment else AwdLstm(words), folder
    ), card
