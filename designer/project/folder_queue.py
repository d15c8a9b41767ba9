"""Kombu's filesystem transport, without its races between processes."""

import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps

from designer.operations.right_of_way import place_in_queue


class Channel(filesystem.Channel):
    # Fanout keeps its bindings in files that can be read half-written, and nothing here broadcasts.
    supports_fanout = False
    get_table = virtual.Channel.get_table

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Path(self.data_folder_out).mkdir(exist_ok=True)

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:  # type: ignore[override]
        """A worker takes messages in their names' order, and as soon as it sees one, so the name must come last."""
        draft = Path(self.data_folder_out) / f"{int(place_in_queue() * 1e9)}_{uuid.uuid4().hex}.part"
        draft.write_text(dumps(message), encoding="utf-8")
        draft.replace(draft.with_suffix(f".{queue}.msg"))


class Transport(filesystem.Transport):
    Channel = Channel
