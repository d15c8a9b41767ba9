"""Which embedding model is meant on this machine, and getting its files."""

import logging
import os
import time
from collections.abc import Iterable
from pathlib import Path

from designer import heavy
from designer.errors import UserError
from designer.llm.local.download import download_file, failure_reason

VARIABLE = "BRANCHLINE_EMBEDDING_MODEL"
DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "Xenova/all-MiniLM-L6-v2"  # a fifth of the size, for when the default can't be had

_SETTINGS = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
# Quantised files first: they are a quarter of the size, and about twice as fast.
_WEIGHTS = ("model_quantized.onnx", "model_quint8_avx2.onnx", "model_int8.onnx", "model.onnx")
_HUB_SECONDS = 15  # a firewall may drop the request and say nothing
_SECONDS_BETWEEN_TRIES = 24 * 3_600


class NoEmbeddings(UserError):
    """The message says why, and what to change."""


def weights_among(files: Iterable[str]) -> str | None:
    names = set(files)
    return next((path for name in _WEIGHTS for path in (f"onnx/{name}", name) if path in names), None)


def weights_in(folder: Path) -> str | None:
    return weights_among(path.relative_to(folder).as_posix() for at in ("*", "onnx/*") for path in folder.glob(at))


def on_disk(name: str) -> Path | None:
    """The folder of a repository that has been downloaded. Nothing here touches the network."""
    from huggingface_hub import constants

    snapshots = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}").glob("snapshots/*")
    return next((each for each in sorted(snapshots) if weights_in(each) and (each / "tokenizer.json").exists()), None)


def download(name: str) -> Path:
    """Into the hub's usual cache, reporting bytes. The weights come last, so a folder that has them is complete."""
    from huggingface_hub import model_info

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        files = [file.rfilename for file in model_info(name, timeout=_HUB_SECONDS).siblings or ()]
        if not (weights := weights_among(files)) or "tokenizer.json" not in files:
            raise NoEmbeddings(
                f"The embedding model {name} has no ONNX file with a tokenizer.json. Set {VARIABLE} to one that has."
            )
        for file in (*_SETTINGS, f"{weights}_data", weights):
            if file in files:
                path = download_file(name, file, "main", heavy.report)
    except UserError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the disk's
        raise NoEmbeddings(
            f"The embedding model {name} could not be downloaded ({failure_reason(error)}). Try again, or set "
            f"{VARIABLE} to a folder that holds a copy, or to CONNECTION:MODEL."
        ) from None
    return path.parents[weights.count("/")]


def default_failed_lately() -> bool:
    marker = _failure_marker()
    return marker.exists() and time.time() - marker.stat().st_mtime < _SECONDS_BETWEEN_TRIES


def note_that_default_failed() -> None:
    _failure_marker().parent.mkdir(parents=True, exist_ok=True)
    _failure_marker().touch()


def configured() -> str:
    return os.environ.get(VARIABLE, "").strip()


def _failure_marker() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "branchline", "default-embedding-model.failed")
