"""An LSTM cell and dropout, written out. Tests hold them equal to PyTorch's."""

import torch
from torch import Tensor


def lstm_cell(
    x: Tensor, hidden: Tensor, cell: Tensor, w_x: Tensor, w_h: Tensor, bias: Tensor
) -> dict[str, Tensor]:
    i, f, g, o = (x @ w_x.T + hidden @ w_h.T + bias).chunk(4, -1)
    forget = f.sigmoid()  # how much of the old cell to keep
    write = i.sigmoid()  # how much of the new content to add
    show = o.sigmoid()  # how much of the cell to reveal
    cell = forget * cell + write * g.tanh()
    hidden = show * cell.tanh()
    return {"forget": forget, "input": write, "output": show, "cell": cell, "hidden": hidden}


def dropout(x: Tensor, p: float, training: bool) -> Tensor:
    if not training:
        return x
    kept = torch.empty_like(x).bernoulli_(1 - p)
    return x * kept / (1 - p)  # so that the mean stays as it was
