"""Build a Hugging Face encoder the way a recipe asks: cut short, adapted or partly reset."""

from __future__ import annotations

import copy
from functools import cache, lru_cache
from pathlib import Path
from pickle import UnpicklingError
from typing import TYPE_CHECKING, Any

import torch
from tokenizers import Tokenizer
from torch import nn

from tweetspan.errors import TweetspanError, first_line
from tweetspan.recipes import schema

if TYPE_CHECKING:  # importing it takes seconds, and answering on a CPU does without
    from transformers import PreTrainedModel

LORA_SCALE = 2


@cache
def _transformers() -> Any:
    import transformers

    # Loading reports list every task head that a checkpoint has and we do not use.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@lru_cache(maxsize=2)
def pretrained(folder: Path, dtype: torch.dtype, device: torch.device) -> PreTrainedModel:
    """The one copy in memory. Callers pass it to `adapt` and never change it."""
    model = _read(_transformers().AutoModel, folder, dtype)
    return _encoder_of(model).to(device).requires_grad_(False)


def whole(folder: Path, dtype: torch.dtype, classifier: bool) -> tuple[PreTrainedModel, Any]:
    """A model as it was published, and a tokenizer that pads."""
    kind = "AutoModelForSequenceClassification" if classifier else "AutoModel"
    model = _read(getattr(_transformers(), kind), folder, dtype)
    return model, _transformers().AutoTokenizer.from_pretrained(
        folder, split_special_tokens=True, trust_remote_code=False
    )


def _read(kind: Any, folder: Path, dtype: torch.dtype) -> PreTrainedModel:
    """Without safetensors, `weights_only` reads a checkpoint's tensors and refuses any code."""
    safetensors = any(folder.glob("*.safetensors"))
    try:
        return kind.from_pretrained(
            folder,
            dtype=dtype,
            use_safetensors=safetensors,
            weights_only=True,
            trust_remote_code=False,
        )
    except UnpicklingError:
        raise TweetspanError(
            f"The weights in {folder} are damaged or hold more than tensors. Use safetensors."
        ) from None
    except (OSError, ValueError, RuntimeError) as error:
        raise TweetspanError(
            f"The backbone in {folder} does not load: {first_line(error)}"
        ) from None


def blank(config: dict[str, Any]) -> PreTrainedModel:
    """An encoder to load stored weights into. Initialising it would take most of the time."""
    settings = _transformers().AutoConfig.for_model(**config)
    from transformers.initialization import no_init_weights

    with no_init_weights():
        model = _transformers().AutoModel.from_config(
            settings, dtype=torch.float32, trust_remote_code=False
        )
    return _encoder_of(model)


def _encoder_of(model: PreTrainedModel) -> PreTrainedModel:
    return model.get_encoder() if model.config.is_encoder_decoder else model


@lru_cache(maxsize=2)
def tokenizer(folder: Path) -> Tokenizer:
    try:
        return (
            _transformers()
            .AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            .backend_tokenizer
        )
    except (OSError, ValueError, AttributeError) as error:
        raise TweetspanError(f"{folder} has no fast tokenizer: {first_line(error)}") from None


def adapt(base: PreTrainedModel, settings: schema.Encoder, device: torch.device) -> PreTrainedModel:
    """A new encoder. With LoRA it shares the base's weights, and has adapters of its own.

    So members need no switching of peft's active adapter, which threads would fight over.
    """
    shared = {id(weight): weight for weight in base.parameters()} if settings.lora_rank else {}
    return configure(copy.deepcopy(base, shared), settings, device)


def configure(
    encoder: PreTrainedModel, settings: schema.Encoder, device: torch.device
) -> PreTrainedModel:
    """In place."""
    if getattr(encoder, "pooler", None):
        encoder.pooler = None
    # On short texts a CPU's eager attention trains 1.4x as fast as its SDPA.
    encoder.set_attn_implementation("eager" if device.type == "cpu" else "sdpa")
    if 0 < settings.depth < encoder.config.num_hidden_layers:
        del blocks(encoder)[settings.depth :]
        encoder.config.num_hidden_layers = settings.depth
    for module in encoder.modules():
        if isinstance(module, nn.Dropout):
            module.p = settings.dropout
    if settings.quick_gelu:
        _use_quick_gelu(encoder)
    if settings.lora_rank:
        _add_adapters(encoder, settings.lora_rank)
    else:
        # Most words never occur in a training set. Frozen, the rest stay comparable with them.
        encoder.requires_grad_(True).get_input_embeddings().requires_grad_(
            not settings.freeze_words
        )
    return encoder


def _use_quick_gelu(encoder: PreTrainedModel) -> None:
    from transformers.activations import GELUActivation, QuickGELUActivation

    for name, module in list(encoder.named_modules()):
        if isinstance(module, GELUActivation):
            encoder.set_submodule(name, QuickGELUActivation())
    if getattr(encoder.config, "hidden_act", None) == "gelu":
        encoder.config.hidden_act = "quick_gelu"


def blocks(encoder: PreTrainedModel) -> nn.ModuleList:
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return module
    raise TweetspanError(f"A {encoder.config.model_type} encoder's layers cannot be told apart.")


def reinitialise(encoder: PreTrainedModel, layers: int) -> None:
    for module in blocks(encoder)[-layers:].modules() if layers else ():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=0.02)
        elif isinstance(module, nn.LayerNorm):
            nn.init.ones_(module.weight)
        if isinstance(module, nn.Linear | nn.LayerNorm) and module.bias is not None:
            nn.init.zeros_(module.bias)


def without_adapters(encoder: Any) -> PreTrainedModel:
    """The same function as a plain encoder: each adapter is added into its layer."""
    for name, module in list(encoder.named_modules()):
        if hasattr(module, "base_layer"):
            module.merge()
            encoder.set_submodule(name, module.base_layer)
    vars(encoder).pop("peft_config", None)
    return encoder


def _add_adapters(encoder: PreTrainedModel, rank: int) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    linear = [name for name, module in encoder.named_modules() if isinstance(module, nn.Linear)]
    inject_adapter_in_model(
        LoraConfig(r=rank, lora_alpha=LORA_SCALE * rank, target_modules=linear), encoder
    )
    for name, module in encoder.named_modules():
        if "lora_" in name:
            module.float()  # small updates vanish in bf16
        # Autocast would only cast the input back.
        if hasattr(module, "cast_input_dtype_enabled"):
            module.cast_input_dtype_enabled = False
