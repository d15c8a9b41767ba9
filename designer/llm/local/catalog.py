"""Which local model is meant, and whether it is already on disk. Nothing here touches the network."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from designer.errors import UserError
from designer.llm.target import LOCAL, Target, number_from_environment
from designer.llm.types import Model

SLOTS = 2


@dataclass(frozen=True)
class Source:
    """A GGUF file on disk, or a repository on the Hugging Face hub."""

    name: str
    file: str = ""  # a repository without one is searched for a GGUF file, else converted from safetensors
    revision: str = "main"
    size: int | None = None
    context_tokens: int = 8_192
    small: bool = False
    notice: str = ""

    @property
    def is_file(self) -> bool:
        return self.name.lower().endswith(".gguf")

    @property
    def label(self) -> str:
        return Path(self.name).name

    def model(self) -> Model:
        context = number_from_environment("BRANCHLINE_CONTEXT_TOKENS") or self.context_tokens
        context = min(context, self.context_tokens) if self == DEMO else context
        return Model(
            connection=LOCAL,
            provider=LOCAL,
            endpoint=f"{LOCAL}:{self.name}",
            name=self.label,
            context_tokens=context,
            max_output_tokens=min(1_024 if self.small else 4_096, context // 4),
            slots=SLOTS,
            small=self.small,
            notice=self.notice,
            prices=(0, 0),
            knows_output_limit=True,
        )


DEFAULT = Source("Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf", size=2_500_000_000)
DEMO = Source(
    "HuggingFaceTB/SmolLM2-360M-Instruct",
    revision="a10cc1512eabd3dde888204e902eca88bddb4951",
    size=726_000_000,
    small=True,
    notice="This run used a small demo model (SmolLM2-360M), which makes many mistakes. "
    "For real work, connect a model on the Settings page.",
)


def find_source(name: str = "") -> Source:
    """`name` comes from an agent, so it may pick only among the models that whoever runs Branchline allows."""
    chosen = _configured()
    for source in (chosen, DEFAULT, DEMO):
        if name in ("", source.name, source.label):
            return source
    raise UserError(f"The local model is {chosen.label}, not “{name}”. Set BRANCHLINE_LOCAL_MODEL to use another.")


def local_target(name: str = "") -> Target:
    return Target(find_source(name).model())


def may_fall_back(source: Source) -> bool:
    return source == DEFAULT and not os.environ.get("BRANCHLINE_LOCAL_MODEL", "").strip()


def converted_path(source: Source) -> Path:
    from huggingface_hub import constants

    name = f"{source.name.replace('/', '--')}-{source.revision[:12]}-q8_0.gguf"
    return Path(constants.HF_ASSETS_CACHE) / "branchline" / name


def on_disk(source: Source) -> Path | None:
    if source.is_file:
        return Path(source.name)
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE) / f"models--{source.name.replace('/', '--')}"
    found = [*sorted(repository.glob(f"snapshots/*/{source.file or '*.gguf'}")), converted_path(source)]
    return next((path for path in found if path.is_file()), None)


class LocalState(NamedTuple):
    model: Model
    downloaded: bool
    size: str
    may_fall_back: bool


def local_state() -> LocalState:
    source = find_source()
    path = on_disk(source)
    size = path.stat().st_size if path else source.size
    words = size_in_words(size) if size else ""
    return LocalState(source.model(), path is not None, words, not path and may_fall_back(source))


def size_in_words(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _configured() -> Source:
    name = os.environ.get("BRANCHLINE_LOCAL_MODEL", "").strip()
    for source in (DEFAULT, DEMO):
        if name in ("", source.name):
            return source
    if name.lower().endswith(".gguf"):
        path = Path(name).expanduser().resolve()
        if not path.is_file():
            raise UserError(f"BRANCHLINE_LOCAL_MODEL names {path}, but there is no such file.")
        return Source(str(path), small=path.stat().st_size < 1e9)
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise UserError(
            f"BRANCHLINE_LOCAL_MODEL must be a .gguf file or a Hugging Face repository such as {DEFAULT.name}, "
            f"not “{name}”."
        )
    return Source(name, small=bool(re.search(r"\b(\d+M|[01]\.\d+B|1B)\b", name, re.I)))
