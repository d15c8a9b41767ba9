from typing import Any

from django import template
from django.contrib.auth.models import User

from runs.models import Run
from runs.pages.inspecting.follow_ups import LONGEST_QUESTION, analysed_by, asked_about, questions_beside

register = template.Library()


@register.inclusion_tag("runs/run/_follow_ups.html")
def follow_ups(run: Run, user: User) -> dict[str, Any]:
    analysed = analysed_by(run)
    questions = questions_beside(run, user) if analysed else []
    return {"run": run, "analysed": analysed, "questions": questions, "longest": LONGEST_QUESTION}


@register.inclusion_tag("runs/run/_followed.html")
def followed(run: Run, user: User) -> dict[str, Any]:
    if not (earlier := asked_about(run)):
        return {}
    return {"question": run.inputs.get("question"), "earlier": Run.objects.visible_to(user).filter(pk=earlier).first()}
