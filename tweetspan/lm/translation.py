"""Back-translation: another wording of a sentence, by way of another language."""

from functools import lru_cache
from typing import Any

from tweetspan.runtime.loading import loading
from tweetspan.store import backbones

MODEL = ("google/flan-t5-base", "main")
LANGUAGES = ("German", "French")
MOST = 300  # characters


def back_translate(text: str, language: str) -> tuple[str, str]:
    """The translation, and its translation back into English."""
    there = _translate(text, language)
    return there, _translate(there, "English")


def _translate(text: str, target: str) -> str:
    model, tokenizer = _load()
    prompt = tokenizer(f"Translate this sentence to {target}: {text}", return_tensors="pt")
    return tokenizer.decode(
        model.generate(**prompt, max_new_tokens=120, num_beams=4)[0], skip_special_tokens=True
    )


@loading
@lru_cache(maxsize=1)
def _load() -> tuple[Any, Any]:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    folder = backbones.fetch(*MODEL, role="translator")
    model = AutoModelForSeq2SeqLM.from_pretrained(folder, use_safetensors=True)
    return model, AutoTokenizer.from_pretrained(folder)
