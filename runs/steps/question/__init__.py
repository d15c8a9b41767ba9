"""The `question` step: ask a person, and for an approval send the draft back if they say so."""

from designer.definition.steps.question import QuestionStep
from designer.definition.values import files_in
from runs.steps.contract.context import StepContext
from runs.steps.contract.questions import VERDICTS, Question, SentBack
from runs.steps.contract.results import StepResult
from runs.steps.contract.runner import Runner
from runs.steps.contract.texts import plain_text
from runs.steps.question.rows import preflight, review_rows


async def run(step: QuestionStep, ctx: StepContext) -> StepResult:
    if step.answer == "rows":
        return await review_rows(step, ctx)
    pieces = ctx.pieces(step.prompt)
    choices = step.question.choices
    shown, details = files_in(pieces), {}
    if step.answer == "approval":
        draft = ctx.result_of(step.review)
        comments = [feedback.comment for feedback in ctx.feedback]
        rounds_left = step.max_rounds - len(comments) if draft else 0
        choices = [] if rounds_left else list(VERDICTS)
        shown += files_in([*draft.files, draft.table]) if draft else []
        details = {
            "draft": draft.text if draft else "",
            "warnings": draft.warnings if draft else [],
            "comments": comments,
            "rounds_left": rounds_left,
        }
    prompt = "".join(map(plain_text, pieces))
    question = Question(prompt, step.answer, choices, list(dict.fromkeys(shown)), step.assignee, details)
    answer = await ctx.ask_person(question)
    if step.answer == "approval" and answer not in VERDICTS:
        raise SentBack(step.review, str(answer))
    return StepResult(text=plain_text(answer), answer=answer, files=files_in(answer))


RUNNER = Runner(QuestionStep, run, preflight=preflight)
