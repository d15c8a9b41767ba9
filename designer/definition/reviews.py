"""What the reviews of rows before a sending step mean for its table, however many steps lie between."""

from dataclasses import dataclass

from designer.definition.account import Account
from designer.definition.base import Step
from designer.definition.references import references_in, sole_reference
from designer.definition.shapes import Known


@dataclass(frozen=True)
class Review:
    step: Step
    decision: Known | None  # the column in the sending step's table, unless it is sure not to be there
    is_tested: bool  # a step on the way compares the decision
    is_used: bool  # a step on the way names it


def reviews_behind(account: Account, source: str) -> list[Review]:
    """Those that the table `source` was made from."""
    makers, table, found = _makers(account, source), account.table(source), []
    for step in makers.values():
        if not (is_review(step) and (reviewed := account.table(f"{{{{{step.id}}}}}")).columns):
            continue
        own = reviewed.columns[-1]
        # A query's columns are known by name at best.
        by_name = table.find(own.name) or (None if table.complete else own)
        kept = next((each for each in table.columns if each.origin == own.origin), by_name)
        # Read as text, since the account knows nothing of what a query tests.
        later = (each for each in makers.values() if account.agent.graph.leads_to(step.id, each.id))
        settings = " ".join(text for each in later for _, text in (*each.templates(), *each.plain_texts())).casefold()
        is_compared = any(test.subject.origin == own.origin and test.place[1] in makers for test in account.tests)
        found.append(Review(step, kept, is_compared or "'reject'" in settings, own.name.casefold() in settings))
    return found


def unheeded_reviews(account: Account, sender: Step, source: str) -> list[Step]:
    """Those whose rejected rows can't be told from the others: the decision is gone, or the table is the one before."""
    agent, read = account.agent, sole_reference(source)
    lost = [each.step for each in reviews_behind(account, source) if not (each.decision or each.is_used)]
    passed_by = [
        step
        for step in agent.steps_by_id.values()
        if is_review(step) and agent.graph.leads_to(step.id, sender.id)
        if read and any(place == ("source",) and sole_reference(text) == read for place, text in step.templates())
    ]
    return lost + passed_by


def is_review(step: Step) -> bool:
    return bool(step.question and step.question.answer == "rows")


def _makers(account: Account, source: str) -> dict[str, Step]:
    steps, texts, found = account.agent.steps_by_id, [source], dict[str, Step]()
    while texts:
        for name in (each.name for each in references_in(texts.pop())):
            if name in steps and name not in found:
                found[name] = steps[name]
                texts += [text for _, text in steps[name].templates()]
    return found
