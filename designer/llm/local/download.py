"""Downloads a model into the hub's usual cache. It runs in the model's process, so a kill cancels it."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from designer.errors import UserError
from designer.llm.local.catalog import Source, converted_path, on_disk, size_in_words

Progress = Callable[[str, int | None, int | None], None]

_TO_CONVERT = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def obtain(source: Source, progress: Progress) -> Path:
    if path := on_disk(source):
        return path
    from huggingface_hub import list_repo_files

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    progress(f"Looking for {source.label}", None, None)
    try:
        files = [source.file] if source.file else list_repo_files(source.name, revision=source.revision)
        if packed := [name for name in files if name.endswith(".gguf") and not _is_part(name)]:
            best = min(packed, key=lambda name: ("q4_k_m" not in name.lower(), "q8_0" not in name.lower(), name))
            return _download(source, best, progress)
        if not set(_TO_CONVERT) <= set(files):
            raise UserError(f"{source.name} has no GGUF file. Set BRANCHLINE_LOCAL_MODEL to a repository that has one.")
        from designer.llm.local.convert import check_architecture, convert

        check_architecture(_download(source, "config.json", progress))
        for name in _TO_CONVERT:
            folder = _download(source, name, progress).parent
    except UserError:
        raise
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the disk's
        raise UserError(
            f"The local model {source.name} could not be downloaded ({failure_reason(error)}). "
            "Try again, set BRANCHLINE_LOCAL_MODEL to a .gguf file, or connect a model on the Settings page."
        ) from error
    progress(f"Preparing {source.label}", None, None)
    path = converted_path(source)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            draft = path.with_suffix(".partial")
            convert(folder, draft)
            draft.replace(path)
    return path


def _download(source: Source, name: str, progress: Progress) -> Path:
    def tell(done: int, total: int) -> None:
        progress(f"Downloading {source.label} ({size_in_words(total)})", done, total)

    return download_file(source.name, name, source.revision, tell)


def download_file(repository: str, name: str, revision: str, progress: Callable[[int, int], None]) -> Path:
    """Only a large file reports its bytes."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class Reporter(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": False, "mininterval": 0.25})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total > 1e7:
                progress(int(self.n), int(self.total))

    return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=Reporter))


def _is_part(name: str) -> bool:
    """An image encoder, or one piece of a model that is split over several files."""
    return "mmproj" in name.lower() or "-of-0" in name


def failure_reason(error: BaseException) -> str:
    # The hub's client reports a refusal as a missing cache entry, with the status further down.
    cause: BaseException | None = error
    while cause:
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            return f"the hub answered HTTP {status}"
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__
    return "the hub could not be reached"
