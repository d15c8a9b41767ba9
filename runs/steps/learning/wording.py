"""The account of a batch that learns, in the sentences that the page and the terminal share."""

import math
from collections.abc import Iterator

from designer.wording import cost, counted, listed
from runs.shapes import LabelAccount, LearningAccount, StepEstimate


def percent(share: float) -> str:
    """Rounded down, so that a bound is never overstated."""
    return f"{math.floor(round(share * 10_000, 6)) / 100:g}%"


def in_a_sentence(account: LearningAccount) -> str:
    if not account["rows"]:
        return f"Nothing was learned: {account['why_not']}"
    return (
        f"The model answered {counted(account['asked'], 'row')}, and {account['rows']:,} were learned from its "
        f"answers. With 95% confidence, at least {percent(account['agreement'])} of all rows agree with the model."
    )


def about_agreement(account: LearningAccount) -> str:
    return (
        f"You asked for {percent(account['promised'])}. A random audit of {counted(account['audited'], 'row')} showed "
        f"that the model would answer at most {account['most_differing']:,} of the {account['rows']:,} learned rows "
        "differently. That is agreement, not truth: where the model is wrong, the learned labels are likely to be "
        "wrong too."
    )


def about_savings(account: LearningAccount) -> str:
    money = f", or {cost(account['saved_cost'])}" if account["saved_cost"] else ""
    return f"Asking about the learned rows would have taken about {account['saved_tokens']:,} more tokens{money}."


def about_rare_labels(account: LearningAccount) -> Iterator[str]:
    labels = account["labels"]
    several = len({label["column"] for label in labels}) > 1

    def named(some: list[LabelAccount]) -> str:
        return listed([f"{each['column']}: " * several + (each["label"] or "(empty)") for each in some], 5)

    if rare := [label for label in labels if label["rare"] and label["asked"]]:
        audited, agreed = sum(label["audited"] for label in rare), sum(label["agreed"] for label in rare)
        met = f"The audit met {counted(audited, 'such row')}, and the classifier agreed on {agreed:,}."
        yield (
            f"The promise is for the file as a whole, so a rare label can fare worse: {named(rare)}. "
            f"{met if audited else 'The audit met no such row, so it says nothing about them.'}"
        )
    if weak := [label for label in labels if label["audited"] - label["agreed"] > max(1, label["agreed"])]:
        yield f"The classifier missed most audited rows of {named(weak)}, so more are likely under other labels."
    if unseen := [label for label in labels if not label["asked"]]:
        yield f"The model never gave {named(unseen)}, so no learned row has {'it' if len(unseen) == 1 else 'them'}."


def about_estimate(step: StepEstimate) -> str:
    if step.get("learning") == "on":
        return (
            f"“{step['name']}” will learn, so it may ask about far fewer rows. A sample this small can't tell how "
            "many, so the estimate is for asking about all of them, as it will if no agreement can be proven."
        )
    return (
        f"“{step['name']}” could learn from the model's first answers and ask about fewer rows, with a proof that "
        "the file agrees with the model. If that can't be proven, it asks about every row, as estimated here."
    )
