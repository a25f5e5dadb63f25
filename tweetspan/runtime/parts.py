"""Between torch modules and the part folders that store them."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tweetspan.errors import TweetspanError
from tweetspan.models import encoders
from tweetspan.models.layers import changing_state
from tweetspan.models.reader import Reader
from tweetspan.models.reranker import Reranker
from tweetspan.models.stackers import Stacker
from tweetspan.recipes import schema
from tweetspan.runtime.loading import has_onnx_runtime, loading
from tweetspan.store import backbones, hashes, home, stored, weights
from tweetspan.store.hashes import Hashes

if TYPE_CHECKING:
    from transformers import PreTrainedModel


@dataclass(frozen=True)
class Backbone:
    """Where training starts: a Hugging Face encoder, or a tweetspan model's reader."""

    folder: Path
    part: Path | None = None  # the tweetspan reader, if it is one

    @classmethod
    def find(cls, settings: schema.Encoder) -> Backbone:
        folder = backbones.fetch(settings.backbone, settings.revision)
        if not (folder / home.MANIFEST).exists():
            return cls(backbones.verified(folder))
        part = stored.part(folder, stored.verified(folder).parts[0])
        if not stored.Part.read(part / stored.PART).encoder:
            raise TweetspanError(
                f"{settings.backbone} holds adapters, so it cannot be a backbone. 'fast' can."
            )
        return cls(folder, part)

    @property
    def on_hub(self) -> bool:
        return self.folder.parent.name == "snapshots"

    def identity(self) -> str:
        return (
            self.folder.name
            if self.on_hub
            else hashes.of_files(backbones.weight_files(self.part or self.folder))
        )

    def seen(self) -> Hashes:
        return backbones.seen(str(self.folder))

    def tokenizer(self) -> Tokenizer:
        return stored.tokenizer(self.part) if self.part else encoders.tokenizer(self.folder)

    def encoder(
        self, settings: schema.Encoder, device: torch.device, bf16: bool
    ) -> PreTrainedModel:
        """Frozen weights can be held in bf16. Those that train cannot."""
        dtype = torch.bfloat16 if bf16 and settings.lora_rank else torch.float32
        if self.part:
            base = load(self.part, device, False)[0].get_submodule("encoder")
            base = encoders.without_adapters(base).to(dtype).requires_grad_(False)
        elif settings.lora_rank:
            base = encoders.pretrained(self.folder, dtype, device)
        else:  # it trains a copy, so a cached original would only take up the device's memory
            base = encoders.pretrained.__wrapped__(self.folder, dtype, device)
        return encoders.adapt(base, settings, device)

    def inherit_heads(self, module: nn.Module) -> None:
        """Fine-tuning a tweetspan model starts from those of its heads that fit."""
        if self.part:
            own = module.state_dict()
            heads = {
                name: value
                for name, value in _tensors(weights.load_float(self.part / stored.WEIGHTS)).items()
                if not name.startswith("encoder.")
                and name in own
                and own[name].shape == value.shape
            }
            module.load_state_dict(heads, strict=False)


def save(
    folder: Path,
    module: nn.Module,
    part: stored.Part,
    backbone: Backbone | None,
    input_scales: weights.Weights,
) -> None:
    """Adapters for a hub backbone are stored alone. Anything else is stored whole."""
    folder.mkdir()
    state = module.state_dict()
    if backbone and isinstance(module, Reader | Reranker):
        if module.settings.lora_rank and backbone.on_hub:
            state = changing_state(module)
            pinned = module.settings.model_copy(update={"revision": backbone.identity()})
            part = part.model_copy(update={"reader" if part.reader else "reranker": pinned})
        else:
            config: dict[str, Any] = json.loads(module.encoder.config.to_json_string())
            part = part.model_copy(update={"encoder": config})
        backbone.tokenizer().save(str(folder / stored.TOKENIZER), pretty=False)
    arrays = {
        name: (v.float() if v.is_floating_point() else v).cpu().numpy() for name, v in state.items()
    }
    weights.save(folder / stored.WEIGHTS, arrays | input_scales)
    (folder / stored.PART).write_text(part.to_json(), encoding="utf-8")


@loading
def load(
    folder: Path, device: torch.device, bf16: bool, int8: bool = False
) -> tuple[nn.Module, Tokenizer | None]:
    """With `int8`, adapters run on ONNX Runtime if their backbone can."""
    part, arrays = (
        stored.Part.read(folder / stored.PART),
        weights.load_float(folder / stored.WEIGHTS),
    )
    mismatch = TweetspanError(f"The weights in {folder} do not match its settings.")
    module: nn.Module
    encoder: Any
    tokenizer = None
    if settings := part.reader or part.reranker:
        backbone = None if part.encoder else Backbone.find(settings)
        kept = stored.tokenizer_file(folder).exists()  # adapters had none before format 3
        tokenizer = backbone.tokenizer() if backbone and not kept else stored.tokenizer(folder)
        if not backbone:
            encoder = encoders.configure(encoders.blank(part.encoder or {}), settings, device)
        elif int8 and runs_in_int8(settings, backbone):
            from tweetspan.runtime import onnx_adapted

            try:
                encoder = onnx_adapted.AdaptedEncoder(backbone.folder, settings, arrays)
            except KeyError:
                raise mismatch from None
            arrays = {name: v for name, v in arrays.items() if not name.startswith("encoder.")}
        else:
            encoder = backbone.encoder(settings, device, bf16)
        module = (
            Reader(encoder, settings)
            if isinstance(settings, schema.Reader)
            else Reranker(encoder, settings)
        )
    else:
        assert part.stacker
        module = Stacker(part.stacker, part.members)
    tensors, own = _tensors(arrays), module.state_dict()
    fits = all(name in own and own[name].shape == value.shape for name, value in tensors.items())
    needed = own if part.encoder else changing_state(module)
    if not fits or needed.keys() - tensors.keys():
        raise mismatch
    # A whole encoder takes the arrays as they are. A copy would double its peak memory.
    module.load_state_dict(tensors, strict=False, assign=bool(part.encoder))
    return module.to(device).eval().requires_grad_(False), tokenizer


def runs_in_int8(settings: schema.Encoder, backbone: Backbone) -> bool:
    """Whether adapters for this backbone can run on ONNX Runtime."""
    if settings.quick_gelu or not has_onnx_runtime():
        return False
    from tweetspan.runtime import onnx_adapted

    return onnx_adapted.supports(backbone.folder)


def _tensors(arrays: weights.Weights) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}
