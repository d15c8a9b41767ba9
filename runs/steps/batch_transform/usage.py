"""A batch's actual token usage, beside the predicted usage. A rehearsal's estimate is based on it."""

from dataclasses import asdict, dataclass

from runs.steps.batch_transform.job import Job, derived_key
from runs.steps.contract.context import StepContext


@dataclass
class Usage:
    requests: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    counted_prompt: int = 0
    retry_tokens: int = 0

    # Of each row's first request
    rows: int = 0
    row_tokens: int = 0

    # Of the replies that were whole
    whole_replies: int = 0
    whole_rows: int = 0
    whole_reply_tokens: int = 0
    guessed_reply: float = 0
    seconds: float = 0

    @property
    def prompt_scale(self) -> float:
        return self.prompt_tokens / self.counted_prompt if self.counted_prompt else 1

    @property
    def reply_scale(self) -> float:
        return self.whole_reply_tokens / self.guessed_reply if self.guessed_reply else 1

    @property
    def retry_scale(self) -> float:
        first = self.prompt_tokens + self.reply_tokens - self.retry_tokens
        return 1 + self.retry_tokens / first if first else 1

    def seconds_for(self, rows: int | None) -> float:
        """For one request. Most of its time goes into writing the reply, which grows with the rows."""
        if not self.whole_replies:
            return 0
        larger = rows * self.whole_replies / self.whole_rows if rows else 1
        return self.seconds / self.whole_replies * (0.2 + 0.8 * larger)


async def best_known(job: Job, usage: Usage, ctx: StepContext) -> Usage:
    """A run that finds its answers cached has measured little, so it uses an earlier run's measurements."""
    key = derived_key(job.key, f"usage {job.rows_per_request}")
    if (saved := (await ctx.saved_answers([key])).get(key)) and saved.value["rows"] > usage.rows:
        return Usage(**{name: saved.value[name] for name in asdict(usage)})
    ctx.save_answer(key, asdict(usage))
    return usage
