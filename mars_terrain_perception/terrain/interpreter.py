"""Which term of a vocabulary a text means, or why the model cannot answer it."""

import difflib
from dataclasses import dataclass

from ..errors import InputError
from ..results import Array
from .prompts import check_length
from .vocabulary import Vocabulary, normalise


@dataclass(frozen=True)
class Meaning:
    term: str  # of the vocabulary
    terrain: str  # that term's class


class Interpreter:
    def __init__(self, vocabulary: Vocabulary, encoder: str = "") -> None:
        self._vocabulary, self._source = vocabulary, encoder or vocabulary.encoder
        self._rows = {text: row for row, text in enumerate(vocabulary.terms)}

    def embedding(self, term: str) -> Array:
        return self._vocabulary.embeddings[self._rows[term]]

    def interpret(self, written: str) -> Meaning:
        check_length(written)
        text, terms = normalise(written), self._vocabulary.terms
        if text not in terms:
            nearest = ", ".join(difflib.get_close_matches(text, terms, cutoff=0))
            raise InputError(f"cannot answer {text!r}; the nearest known terms are: {nearest}")
        return Meaning(text, terms[text])
