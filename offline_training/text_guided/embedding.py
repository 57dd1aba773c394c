"""Texts to vectors, by any Hugging Face model. It is not trained."""

import contextlib
from collections.abc import Iterator

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from mars_terrain_perception.errors import InputError

BATCH = 64


@contextlib.contextmanager
def fetching(key: str, name: str) -> Iterator[None]:
    """Names the recipe's key if its model does not load."""
    try:
        yield
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"setting '{key}': cannot load '{name}': {reason}") from error


class Embedder:
    def __init__(self, name: str) -> None:
        with fetching("text_encoder", name):
            model = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self._model = getattr(model, "text_model", model).eval()  # CLIP has two towers
        self.width: int = self._model.config.hidden_size

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> Tensor:
        """The mean of each text's tokens, as a unit row."""
        sums = []
        for first in range(0, len(texts), BATCH):
            tokens = self._tokenizer(
                texts[first : first + BATCH], padding=True, truncation=True, return_tensors="pt"
            )
            real = tokens["attention_mask"]
            states = self._model(input_ids=tokens["input_ids"], attention_mask=real)[0]
            sums.append((states * real[..., None]).sum(1))
        return functional.normalize(torch.cat(sums))
