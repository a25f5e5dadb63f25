"""A fit's whole state as one safetensors file, replaced atomically."""

from collections import defaultdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tweetspan.errors import TweetspanError
from tweetspan.models.layers import changing_state
from tweetspan.store.atomic import replacing


class State:
    def __init__(self, module: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.weights = {name: w for name, w in module.named_parameters() if w.requires_grad}
        self.step, self.seconds = 0, 0.0
        self.average: dict[str, Tensor] = {}
        self._live = changing_state(module)  # shares storage with the module
        self._optimizer = optimizer

    def add_to_average(self, count: int) -> None:
        for name, value in self._live.items():
            if value.is_floating_point():
                if count == 1:
                    self.average[name] = value.clone()
                self.average[name].lerp_(value, 1 / count)

    def save(self, path: Path) -> None:
        tensors = {"step": torch.tensor(self.step), "seconds": torch.tensor(self.seconds)}
        tensors |= {f"module/{name}": value for name, value in self._live.items()}
        tensors |= {f"average/{name}": value for name, value in self.average.items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        with replacing(path) as scratch:
            save_file({name: value.cpu().contiguous() for name, value in tensors.items()}, scratch)

    def restore(self, path: Path) -> None:
        if not path.exists():
            return
        try:
            tensors = load_file(path)
        except SafetensorError:
            raise TweetspanError(
                f"{path} is damaged. Delete it to start this stage again."
            ) from None
        moments = defaultdict[int, dict[str, Tensor]](dict)
        for key, value in tensors.items():
            match key.split("/"):
                case ["module", name]:
                    self._live[name].copy_(value)
                case ["average", name]:
                    self.average[name] = value.to(self._live[name].device, copy=True)
                case ["optimizer", index, name]:
                    moments[int(index)][name] = value.clone()  # the loaded one maps the file
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": dict(moments)})
        self.step, self.seconds = int(tensors["step"]), float(tensors["seconds"])
