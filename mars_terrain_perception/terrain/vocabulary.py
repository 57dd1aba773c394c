"""The terms that a text model was taught, with their embeddings, as its bundle stores them."""

import io
import json
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, naming
from ..results import Array
from ..schema import read_bytes, stored_json

FORMAT_VERSION = 1
TERMS_FILE, EMBEDDINGS_FILE = "vocabulary.json", "vocabulary.npy"
MAX_EMBEDDING_BYTES = 64 << 20
DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

Embed = Callable[[list[str]], Array]  # normalised texts to float32 unit rows


def normalise(text: str) -> str:
    """Lower case, with one space between words. Hyphens and underscores count as spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    return " ".join(re.sub(r"[-_\u2010-\u2015]", " ", folded).split()).strip(" .?")


@dataclass(frozen=True)
class Vocabulary:
    terms: dict[str, str]  # each with its class
    foreign: list[str]  # texts that the model cannot answer
    embeddings: Array  # float32 unit rows: the terms', then the foreign texts'
    encoder: str  # a Hugging Face name or a folder, whose ONNX model gives these embeddings

    @classmethod
    def build(
        cls,
        classes: Mapping[str, Sequence[str]],
        foreign: Sequence[str],
        embed: Embed,
        encoder: str = DEFAULT_ENCODER,
    ) -> "Vocabulary":
        """`classes` holds each class's phrasings."""
        terms = {normalise(text): name for name, texts in classes.items() for text in texts}
        others = [normalise(text) for text in foreign]
        return cls(terms, others, np.asarray(embed([*terms, *others]), np.float32), encoder)

    def write(self, bundle: Path) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            "encoder": self.encoder,
            "terms": self.terms,
            "foreign": self.foreign,
        }
        (bundle / TERMS_FILE).write_text(json.dumps(content, indent=2) + "\n")
        np.save(bundle / EMBEDDINGS_FILE, self.embeddings.astype(np.float16))


def read_vocabulary(bundle: Path) -> Vocabulary:
    with stored_json(bundle / TERMS_FILE, FORMAT_VERSION, "a vocabulary") as content:
        terms = {normalise(term): str(name) for term, name in content["terms"].items()}
        foreign, encoder = list(map(normalise, content["foreign"])), str(content["encoder"])
        if not terms:
            raise InputError("it has no terms")
    with naming(path := bundle / EMBEDDINGS_FILE):
        stored = io.BytesIO(read_bytes(path, MAX_EMBEDDING_BYTES))
        try:
            embeddings = np.lib.format.read_array(stored, allow_pickle=False).astype(np.float32)
        except (ValueError, TypeError, MemoryError) as error:
            raise InputError("truncated, or not an array of numbers") from error
        rows = len(terms) + len(foreign)
        if embeddings.ndim != 2 or len(embeddings) != rows:
            raise InputError(f"its shape is {embeddings.shape}, but {TERMS_FILE} has {rows} texts")
        if not np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=0.01):
            raise InputError("its rows are not unit vectors")
    return Vocabulary(terms, foreign, embeddings, encoder)
