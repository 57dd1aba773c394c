"""Which term of a vocabulary a text means, or why the model cannot answer it.

A sentence embedding puts "no sand" and "frozen sand" beside "sand", so the words are checked too.
"""

import difflib
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..results import Array
from .prompts import AVOIDING, check_length
from .text_encoder import TextEncoder
from .vocabulary import Vocabulary, normalise

FILLER = re.compile(
    rf"{AVOIDING.pattern}( from| of)?|\b(please|can you|show( me| us)?|find|locate|look for|detect"
    r"|highlight|mark|segment|where('s| is| are)|an?|the|all|any|some)\b|[!?.\"]"
)
NEGATION = re.compile(
    r"\b(no|not|non|none|never|neither|nor|without|except|excluding|but|minus|free|other|apart"
    r"|besides|lack\w*|devoid|absen\w+|clear of|instead|rather|\w+n't|isnt|arent|\w+less)\b"
)
CONJUNCTION = re.compile(r"[,;/&+]|\b(?:and|or|plus)\b")
PREPOSITION = re.compile(r"\b(?:with|on|in|over|under|near|next to|beside|between|among)\b")
# Chosen on the validation texts, with MiniLM.
SHARPNESS, RIDGE = 2.0, 0.1
MIN_SCORE = 0.6
FOREIGN_SIMILARITY = 0.65  # from a new word to one that only foreign texts have


@dataclass(frozen=True)
class Meaning:
    term: str  # of the vocabulary
    terrain: str  # that term's class


class Interpreter:
    def __init__(self, vocabulary: Vocabulary, encoder: str = "") -> None:
        self._vocabulary, self._source = vocabulary, encoder or vocabulary.encoder
        self._texts = texts = [*vocabulary.terms, *vocabulary.foreign]
        self._terrains = np.array(list(vocabulary.terms.values()))
        self._classes = np.unique(self._terrains)
        # Earlier texts win, and a text as it is wins over one without its filler.
        self._rows = {
            form(text).replace(" ", ""): row
            for form in (_gist, str)
            for row, text in reversed(list(enumerate(texts)))
        }
        self._known = _stems(vocabulary.terms)
        self._foreign = _stems(vocabulary.foreign) - self._known
        self.interpret = functools.lru_cache(1024)(self._interpret)

    def embedding(self, term: str) -> Array:
        return self._vocabulary.embeddings[self._rows[term.replace(" ", "")]]

    def _interpret(self, written: str) -> Meaning:
        check_length(written)
        text = normalise(written)
        gist, terms = _gist(text), self._vocabulary.terms
        row = self._rows.get(text.replace(" ", ""), self._rows.get(gist.replace(" ", "")))
        if not any(map(str.isalpha, gist)) or not text.isprintable():
            raise self._refusal(text, "it names no terrain")
        if row is not None and row < len(terms):
            return Meaning(self._texts[row], terms[self._texts[row]])
        stored = None if row is None else self._vocabulary.embeddings[row]
        if NEGATION.search(gist):
            raise self._refusal(text, "name the terrain to find, with no negation", stored)
        if row is not None:
            raise self._refusal(text, "the model was not taught it", stored)
        if foreign := [word for word in _words(gist) if _stem(word) in self._foreign]:
            raise self._refusal(text, f"the model was not taught {foreign[0]!r}")
        return self._infer(text, gist)

    def _infer(self, text: str, gist: str) -> Meaning:
        try:
            encoder = self._encoder
        except InputError as error:
            why = f"it is new wording, and {error}; set query.encoder to a folder that holds it"
            raise self._refusal(text, why) from error
        embedding = encoder([gist])[0]
        if not (terrain := self._terrain(embedding)):
            raise self._refusal(text, "it is not clearly a terrain that was taught", embedding)
        for joint, allowed in ((CONJUNCTION, {terrain}), (PREPOSITION, {terrain, ""})):
            parts = [part for part in map(str.strip, joint.split(gist)) if part]
            if len(parts) > 1 and set(map(self._terrain, encoder(parts))) - allowed:
                raise self._refusal(text, "give each terrain a prompt of its own", embedding)
        for word in _words(gist):
            if _stem(word) not in self._known and self._is_foreign(encoder([word])[0]):
                raise self._refusal(text, f"the model was not taught {word!r}", embedding)
        nearest = next(t for t in self._nearest(embedding) if self._vocabulary.terms[t] == terrain)
        return Meaning(nearest, terrain)

    @functools.cached_property
    def _encoder(self) -> TextEncoder:
        encoder, stored = TextEncoder(self._source), self._vocabulary.embeddings[0]
        found = encoder(self._texts[:1])[0]
        if found.shape != stored.shape or found @ stored < 0.98:
            raise InputError(f"{self._source} is not the text encoder that the model learnt from")
        return encoder

    @functools.cached_property
    def _weights(self) -> Array:
        """Kernel ridge regression: a class's terms score 1 for it, and all other texts 0."""
        embeddings = self._vocabulary.embeddings
        targets = np.zeros((len(embeddings), len(self._classes)))
        targets[: len(self._terrains)] = self._terrains[:, None] == self._classes
        return np.linalg.solve(self._kernel(embeddings) + RIDGE * np.eye(len(targets)), targets)

    def _kernel(self, embeddings: Array) -> Array:
        return np.exp(SHARPNESS * (embeddings @ self._vocabulary.embeddings.T - 1))

    def _terrain(self, embedding: Array) -> str:
        scores = self._kernel(embedding) @ self._weights
        return str(self._classes[scores.argmax()]) if scores.max() >= MIN_SCORE else ""

    def _is_foreign(self, embedding: Array) -> bool:
        similarity = self._vocabulary.embeddings @ embedding
        nearest = self._texts[similarity.argmax()]
        return similarity.max() >= FOREIGN_SIMILARITY and _stems([nearest]) <= self._foreign

    def _nearest(self, embedding: Array) -> list[str]:
        similarity = self._vocabulary.embeddings[: len(self._terrains)] @ embedding
        return [self._texts[row] for row in np.argsort(-similarity)]

    def _refusal(self, text: str, why: str, embedding: Array | None = None) -> InputError:
        """With no embedding at hand, the nearest terms are by their spelling."""
        if embedding is None:
            nearest = difflib.get_close_matches(_gist(text), self._vocabulary.terms, cutoff=0)
        else:
            nearest = self._nearest(embedding)[:3]
        return InputError(
            f"cannot answer {text!r}: {why}. The nearest known terms are "
            f"{', '.join(map(repr, nearest))}; the model knows {', '.join(self._classes)}"
        )


def _gist(text: str) -> str:
    return " ".join(FILLER.sub(" ", text).split())


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", PREPOSITION.sub(" ", CONJUNCTION.sub(" ", text)))


def _stem(word: str) -> str:
    return word.removesuffix("s")


def _stems(texts: Iterable[str]) -> set[str]:
    return {_stem(word) for text in texts for word in _words(text)}
