"""A run's hard budget: each request reserves its worst-case usage, and starts only if that fits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from designer.llm.tokens import estimate_request
from designer.llm.types import Model, Request
from designer.wording import cost
from runs.engine.unanswered import Unanswered
from runs.journal.events import BudgetReached
from runs.journal.trace import read_last
from runs.models import Run
from runs.shapes import Estimate
from runs.steps.contract.results import RunOptions

# Safety factors, since a token estimate from characters can be too low: usually by a little, at worst by a lot.
_PESSIMISM, _WORST_PESSIMISM = 1.3, 3


class Shortfall(BudgetReached):
    """Why a budget stopped the run, and which higher budget to suggest."""

    @property
    def message(self) -> str:
        if self.budget == "max_tokens":
            size, need = (
                f"{self.most:,} tokens",
                f"{self.used:,} are used, and the next request may need {self.needed:,}",
            )
        else:
            size, need = (
                cost(self.most),
                f"{cost(self.used)} is spent, and the next request may cost {cost(self.needed)}",
            )
        kept = "Finished work is kept: resume with a higher budget to go on."
        return f"The budget of {size} has been reached: {need}. {kept}"

    @property
    def higher(self) -> float:
        """A budget to suggest: twice this one, or more if twice would still be too small to make progress."""
        return _round_up(self.budget, max(2 * self.most, self.used + 2 * self.needed))


def _round_up(budget: str, amount: float) -> float:
    """To whole tokens or cents."""
    return math.ceil(amount) if budget == "max_tokens" else math.ceil(round(amount * 100, 6)) / 100


def shortfall_of(run: Run) -> Shortfall | None:
    """None unless the latest attempt was stopped by a budget."""
    if run.status != Run.Status.STOPPED:
        return None
    reached = read_last(run.events.filter(seq=run.last_seq - 1), BudgetReached)
    return Shortfall.from_data(reached.to_data()) if reached else None


def estimate_of(run: Run) -> Estimate | None:
    """A rehearsal's own estimate, or for a whole job, the estimate of its rehearsal."""
    rehearsal = Run.objects.filter(pk=run.options.get("rehearsal")).values_list("estimate", flat=True)
    return run.estimate or rehearsal.first()


def higher_budgets(run: Run) -> dict[str, float]:
    """Suggested values for the budget that stopped the run, and for any budget that is below the estimate."""
    estimate = estimate_of(run)
    tokens, money = (estimate["tokens"], estimate["cost"] or 0) if estimate else (0, 0)
    estimated = {"max_tokens": tokens, "max_cost": money}
    budgets = {name: most for name in estimated if (most := run.options.get(name))}
    higher = {name: _round_up(name, estimated[name] * 1.5) for name, most in budgets.items() if estimated[name] > most}
    if shortfall := shortfall_of(run):
        higher[shortfall.budget] = max(shortfall.higher, higher.get(shortfall.budget, 0))
    return higher


class Reservation(NamedTuple):
    model: Model
    searches: bool = False
    prompt: int = 0  # as we estimate it
    reply: int = 0

    @property
    def unanswered(self) -> Unanswered:
        return Unanswered(1, self.prompt + self.reply, self.model.highest_cost(self.prompt, self.reply))


class Budget:
    def __init__(self, options: RunOptions, tokens: int, cost: float) -> None:
        self._options, self._tokens, self._cost = options, tokens, cost
        # How far each model's token counts have exceeded our estimates: as a factor, and as the excess beyond the
        # worst-case factor.
        self._undercounts: dict[tuple[Model, bool], tuple[float, int]] = {}

    def reserve(self, request: Request, model: Model) -> Reservation:
        prompt = estimate_request(request) + request.unseen_tokens
        return Reservation(model, request.unseen_tokens > 0, prompt, request.max_tokens or model.max_output_tokens)

    def spend(self, held: Reservation, prompt_tokens: int, completion_tokens: int, cost: float | None) -> None:
        self._tokens += prompt_tokens + completion_tokens
        self._cost += cost or 0
        if prompt_tokens and held.prompt:
            factor, extra = self._undercounts.get((held.model, held.searches), (_PESSIMISM, 0))
            seen = 1.1 * prompt_tokens
            factor = min(_WORST_PESSIMISM, max(factor, seen / held.prompt))
            self._undercounts[held.model, held.searches] = factor, max(extra, round(seen - factor * held.prompt))

    def write_off(self, lost: Unanswered) -> None:
        """The budget limits the bill, so possibly billed requests count too."""
        self._tokens += lost.tokens
        self._cost += lost.cost or 0

    def shortfall(self, wanted: Reservation, in_flight: Sequence[Reservation]) -> Shortfall | None:
        if not self._options.has_budget:
            return None
        # Until a model has reported a token count, parallel requests must fit at the worst-case factor.
        unproven = _WORST_PESSIMISM if in_flight else _PESSIMISM
        tokens, money = 0, 0.0
        for held in (wanted, *in_flight):
            factor, extra = self._undercounts.get((held.model, held.searches), (unproven, 0))
            prompt = int(held.prompt * factor) + extra
            tokens += prompt + held.reply
            money += held.model.highest_cost(prompt, held.reply) or 0
        if (most := self._options.max_tokens) is not None and self._tokens + tokens > most:
            return Shortfall(budget="max_tokens", most=most, used=self._tokens, needed=tokens)
        if (dearest := self._options.max_cost) is not None and self._cost + money > dearest:
            return Shortfall(budget="max_cost", most=dearest, used=self._cost, needed=money)
        return None


def price_needed(model: Model) -> str:
    return f"A money budget needs the price of {model.name}, which is not known. Enter it on the Settings page"
