"""Prices and context sizes from the list that comes with genai-prices. It is read from disk and never downloaded."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


@dataclass(frozen=True)
class Listing:
    provider: str
    model: str

    @property
    def context_tokens(self) -> int | None:
        return self._calculate().model.context_window

    @property
    def prices(self) -> tuple[float, float]:
        """Per million prompt and completion tokens, in requests too short for a higher tier."""
        found = self._calculate(input_tokens=1_000, output_tokens=1_000)
        return float(found.input_price * 1_000), float(found.output_price * 1_000)

    def cost(self, prompt: int, completion: int, cache_read: int, cache_written: int) -> float:
        cache_read = min(cache_read, prompt)
        return float(
            self._calculate(
                input_tokens=prompt,
                output_tokens=completion,
                cache_read_tokens=cache_read,
                cache_write_tokens=min(cache_written, prompt - cache_read),
            ).total_price
        )

    def _calculate(self, **tokens: Any) -> "PriceCalculation":
        from genai_prices import Usage, calc_price

        return calc_price(Usage(**tokens), self.model, provider_id=self.provider)


@lru_cache(maxsize=256)
def find_listing(model: str, provider: str, base_url: str) -> Listing | None:
    """With no `provider`, the address must name one: the same model costs something else on another host."""
    if not provider and not base_url.startswith("https:"):
        return None
    from genai_prices import Usage, calc_price

    where: dict[str, Any] = {"provider_id": provider} if provider else {"provider_api_url": base_url}
    try:
        found = calc_price(Usage(), model, **where)
    except LookupError:
        return None
    # An entry without prices is a free model, or one whose price isn't known. Only its name can tell.
    priced = found.model_price.input_mtok is not None or model.endswith(":free")
    return Listing(found.provider.id, model) if priced else None
