"""What the reviews of rows before a sending step mean for its table, however many steps lie between."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from designer.definition.account import Account, take_account
from designer.definition.base import Step
from designer.definition.calling import all_steps
from designer.definition.references import Reference, references_in, sole_reference
from designer.definition.shapes import Known
from designer.formats.tables.columns import folded


@dataclass(frozen=True)
class Review:
    step: Step
    decision: Known | None  # the column in the sending step's table, unless it is sure not to be there
    is_tested: bool  # a step on the way compares the decision
    is_used: bool  # a step on the way names it


def reviews_behind(account: Account, source: str) -> list[Review]:
    """Those that the table `source` was made from."""
    makers, table, found = _makers(account, source), account.table(source), []
    for step, review in [(each, review) for each in makers.values() for review in _reviews_in(account, each)]:
        if not (own := review.decision):
            found.append(review)
            continue
        # A query's columns are known by name at best.
        by_name = table.find(own.name) or (None if table.complete else own)
        kept = next((each for each in table.columns if each.origin == own.origin), by_name)
        # Read as text, since the account knows nothing of what a query tests.
        later = (each for each in makers.values() if account.agent.graph.leads_to(step.id, each.id))
        settings = " ".join(text for each in later for _, text in (*each.templates(), *each.plain_texts())).casefold()
        is_compared = any(test.subject.origin == own.origin and test.place[1] in makers for test in account.tests)
        is_tested = review.is_tested or is_compared or "'reject'" in settings
        found.append(Review(review.step, kept, is_tested, review.is_used or own.name.casefold() in settings))
    return found


def _reviews_in(account: Account, step: Step) -> Iterator[Review]:
    """The step if it is a review, or those behind the tables that its called agent gives."""
    table, agent = account.table(str(Reference(step.id))), step.called.agent
    if is_review(step) and table.columns:
        yield Review(step, table.columns[-1], is_tested=False, is_used=False)
    if not agent or step.goes_through:
        return
    if any(map(is_review, all_steps(agent))):
        inner = take_account(agent)
        for source in dict.fromkeys(output.source for output in agent.outputs if output.format != "text"):
            for review in reviews_behind(inner, str(Reference(source))):
                yield replace(
                    review, decision=review.decision and (table.find(review.decision.name) or review.decision)
                )


def senders_heeding(account: Account, decision: str, input_name: str = "") -> list[bool]:
    """For each step that sends something made from that input, or from any: whether it acts on that decision."""
    name, heeding = folded(decision), []
    looking = {test.place[1] for test in account.tests if folded(test.subject.name) == name}
    named = (use for use in account.uses if folded(use.name) == name)
    looking |= {use.place[1] for use in named if use.is_cell or use.place[-1] in ("formula", "query")}
    for sender in (step for step in account.agent.steps if step.may_send):
        steps = _makers(account, str(Reference(sender.id)))
        read = {each.name for step in steps.values() for each in step.references()}
        if input_name and input_name not in read and not sender.tool_of:
            continue
        if looking & steps.keys():
            heeding.append(True)
        else:
            heeding += senders_heeding(take_account(called), decision) if (called := sender.called.agent) else [False]
    return heeding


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
