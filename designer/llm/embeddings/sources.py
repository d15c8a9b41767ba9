"""Which embedding model is meant on this machine, and getting its files."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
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


class NoEmbeddings(UserError):
    """The message says why, and what to change."""


@dataclass(frozen=True)
class Failure:
    """Remembered for a while by all the processes of this machine, so that not every run waits to meet it again."""

    file: str
    seconds: int

    def is_recent(self) -> bool:
        with suppress(OSError):
            return time.time() - self._path.stat().st_mtime < self.seconds
        return False

    def note(self) -> None:
        with suppress(OSError):  # the cache may be read-only, and still hold a model
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()

    @property
    def _path(self) -> Path:
        from huggingface_hub import constants

        return Path(constants.HF_ASSETS_CACHE, "branchline", self.file)


DEFAULT_FAILED = Failure("default-embedding-model.failed", 24 * 3_600)
HUB_WAS_SILENT = Failure("hub.failed", 3_600)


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
    files, started = None, time.monotonic()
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
        if files is None and time.monotonic() - started >= _HUB_SECONDS:
            HUB_WAS_SILENT.note()
            raise hub_is_silent(name) from None
        raise _not_downloaded(name, failure_reason(error), "Try again") from None
    return path.parents[weights.count("/")]


def hub_is_silent(name: str) -> NoEmbeddings:
    return _not_downloaded(name, "the hub did not answer", "Try again in an hour")


def _not_downloaded(name: str, reason: str, retry: str) -> NoEmbeddings:
    return NoEmbeddings(
        f"The embedding model {name} could not be downloaded ({reason}). {retry}, or set {VARIABLE} to a folder that "
        "holds a copy, or to CONNECTION:MODEL."
    )
