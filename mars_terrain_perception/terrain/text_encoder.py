"""Sentence embeddings from an ONNX model, for wording that the vocabulary lacks."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..networks.manifest import MAX_MODEL_BYTES
from ..results import Array
from ..schema import read_bytes

TOKENIZER, MODEL = "tokenizer.json", "onnx/model.onnx"
REACH_TIMEOUT_S = 30


class TextEncoder:
    """Runs on the CPU: it is called once for a prompt, not for each frame."""

    def __init__(self, source: str) -> None:
        """`source` is a folder, or a Hugging Face name that is fetched unless it is cached."""
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer, model = (_find(source, name) for name in (TOKENIZER, MODEL))
        content = read_bytes(model, MAX_MODEL_BYTES)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # their errors share no narrower base
            raise InputError(f"{source}: {TOKENIZER} or {MODEL} is missing or damaged") from error
        self._tokenizer.no_padding()

    def __call__(self, texts: list[str]) -> Array:
        """The mean of each text's tokens, as a float32 unit row."""
        means = np.stack([self._tokens(text).mean(axis=0) for text in texts])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float32)

    def _tokens(self, text: str) -> Array:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        wanted = {tensor.name for tensor in self._session.get_inputs()}
        return np.asarray(self._session.run(None, {k: feeds[k] for k in wanted & set(feeds)})[0][0])


def _find(source: str, name: str) -> Path:
    if Path(source).is_dir():
        return Path(source) / name
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(source, name), str):
            return Path(cached)
        # With no network this fails at once, where a download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(source, name), timeout=REACH_TIMEOUT_S)
        return Path(hub.hf_hub_download(source, name))
    except Exception as error:  # the hub's and its HTTP client's errors share no narrower base
        raise InputError(
            f"the text encoder {source} is not a folder, and cannot be fetched "
            f"({type(error).__name__})"
        ) from error
