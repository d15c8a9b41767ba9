"""An embedding model in a folder: what its files say about it, and running it."""

import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np

from designer.llm.embeddings.sources import VARIABLE, NoEmbeddings, weights_in
from designer.llm.embeddings.vectors import Floats

_MOST_TOKENS = 512  # of a text. Attention's memory grows with the square of it
_TOKENS_A_BATCH = 512  # larger batches fall out of the processor's cache, and are slower
_MOST_THREADS = 8


@dataclass(frozen=True)
class ModelFiles:
    name: str
    weights: Path
    tokenizer: Path
    pooling: Literal["mean", "first", "last"]
    tokens: int
    query_prefix: str
    passage_prefix: str

    @property
    def identity(self) -> str:
        """Changes whenever the vectors would. In the hub's cache, a file's real name is the hash of its content."""
        weights = self.weights.resolve()
        changed = 0 if self.weights.is_symlink() else weights.stat().st_mtime_ns
        return f"{weights} {weights.stat().st_size} {changed} {self.pooling} {self.tokens}"


def read_folder(name: str, folder: Path) -> ModelFiles:
    weights, tokenizer = weights_in(folder), folder / "tokenizer.json"
    if not weights or not tokenizer.is_file():
        raise NoEmbeddings(
            f"{VARIABLE} names {folder}, which must hold tokenizer.json and model.onnx, or onnx/model.onnx."
        )

    def settings(file: str) -> dict[str, Any]:
        try:
            return dict(json.loads((folder / file).read_bytes())) if (folder / file).exists() else {}
        except (ValueError, TypeError):
            raise NoEmbeddings(f"{folder / file} is damaged. Get the embedding model again.") from None

    pooling = settings("1_Pooling/config.json")
    first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    last = pooling.get("pooling_mode_lasttoken") or pooling.get("pooling_mode") == "lasttoken"
    lengths = (
        settings("sentence_bert_config.json").get("max_seq_length"),
        settings("tokenizer_config.json").get("model_max_length"),
        settings("config.json").get("max_position_embeddings"),
        _MOST_TOKENS,
    )
    prompts = settings("config_sentence_transformers.json").get("prompts") or {}
    if not any(prompts.values()) and re.search(r"\be5-(small|base|large)", name):  # only its README says so
        prompts = {"query": "query: ", "passage": "passage: "}
    return ModelFiles(
        name=name,
        weights=folder / weights,
        tokenizer=tokenizer,
        pooling="first" if first else "last" if last else "mean",
        tokens=int(min(filter(None, lengths))),
        query_prefix=prompts.get("query") or "",
        passage_prefix=prompts.get("document") or prompts.get("passage") or "",
    )


class OnnxModel:
    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A batch to each core scales better than all the cores on one batch.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._files, self._truncation = files, Truncation(files.tokens)
        try:
            self._tokenizer = Tokenizer.from_file(str(files.tokenizer)).compile()
            self._session = onnxruntime.InferenceSession(files.weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # neither library's errors have a narrower base
            raise self._unusable(error) from None
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def embed(self, texts: Sequence[str]) -> Floats:
        tokens = [self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids for text in texts]
        batches = list(_of_like_length(tokens))
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            parts = list(pool.map(lambda places: self._run([tokens[place] for place in places]), batches))
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))]

    def _run(self, batch: list[list[int]]) -> Floats:
        lengths = np.array(list(map(len, batch)))
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(batch)
        offered = {
            "input_ids": ids,
            "attention_mask": mask.astype(np.int64),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        try:
            inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
            states: Floats = self._session.run([self._output], inputs)[0]
        except Exception as error:
            raise self._unusable(error) from None
        if states.ndim == 2:
            return states
        if self._files.pooling == "mean":
            summed: Floats = (states * mask[:, :, None]).sum(axis=1)  # only the direction matters
            return summed
        chosen: Floats = states[np.arange(len(batch)), lengths - 1 if self._files.pooling == "last" else 0]
        return chosen

    def _unusable(self, error: Exception) -> NoEmbeddings:
        folder = self._files.tokenizer.parent
        if folder.parent.name == "snapshots":  # it holds only links, and a new download would link to the same files
            folder = folder.parents[1]
        return NoEmbeddings(
            f"The embedding model {self._files.name} could not be run ({str(error)[:200].strip()}). Delete "
            f"{folder} and get it again, or set {VARIABLE} to another."
        )


_loaded: WeakValueDictionary[ModelFiles, OnnxModel] = WeakValueDictionary()
_loading = threading.Lock()


def shared_model(files: ModelFiles) -> OnnxModel:
    """One copy for all the runs of this process. Its memory is freed when the last of them ends."""
    with _loading:
        model = _loaded[files] = _loaded.get(files) or OnnxModel(files)
    return model


def _of_like_length(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Places in `tokens`, grouped so that little of a batch is padding."""
    order = sorted(range(len(tokens)), key=lambda place: -len(tokens[place]))
    start = 0
    while start < len(order):
        count = max(1, _TOKENS_A_BATCH // max(1, len(tokens[order[start]])))
        yield order[start : start + count]
        start += count
