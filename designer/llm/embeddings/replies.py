"""Reading an endpoint's reply to a request for embeddings."""

import base64
from typing import Literal

import numpy as np

from designer.llm.embeddings.vectors import Floats
from designer.llm.faults import NO_MODEL, Fault
from designer.llm.types import Json, Model


def read_vectors(response: Json, count: int, endpoint: str) -> Floats:
    try:
        # Gemini leaves out an index of zero.
        entries = sorted(response["data"], key=lambda entry: entry.get("index") or 0)
        vectors = np.array([_numbers(entry["embedding"]) for entry in entries], np.float32)
        if vectors.ndim == 2 and len(vectors) == count and vectors.size and np.isfinite(vectors).all():
            return vectors
    except (KeyError, TypeError, AttributeError, ValueError):
        pass
    # Wrong vectors were billed, and would be just as wrong the next time.
    kind: Literal["fatal", "error"] = "fatal" if response.get("data") else "error"
    raise Fault(kind, f"The reply from {endpoint} does not hold one embedding for each text.")


def about_embeddings(fault: Fault, model: Model) -> Fault:
    """The usual advice for a missing model or route is about the step's own model, which may be in order."""
    if fault.kind == "no_route" or (fault.kind == "fatal" and NO_MODEL.search(fault.said)):
        return Fault("fatal", f"{model.endpoint} gives no embeddings from a model named “{model.name}”.")
    return fault


def tokens_billed(response: Json, estimate: int) -> int:
    usage = response.get("usage")
    tokens = usage.get("prompt_tokens") or usage.get("total_tokens") if isinstance(usage, dict) else None
    return tokens if isinstance(tokens, int) and tokens > 0 else estimate


def _numbers(embedding: str | list[float]) -> Floats | list[float]:
    """Some servers send a list although base64 was asked for."""
    return np.frombuffer(base64.b64decode(embedding), "<f4") if isinstance(embedding, str) else embedding
