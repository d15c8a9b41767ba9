"""What the whole job has left to pay for an analysis that read a sample's rows."""

from designer.definition.steps.information_analysis import InformationAnalysis
from runs.steps.contract.forecasts import Forecast, Rehearsed, same_again, scaled_up

_READING = 1.5  # tokens for each one that it reads, with its instructions, its notes and their combining


def forecast(step: InformationAnalysis, rehearsed: Rehearsed) -> Forecast:
    if not rehearsed.reads_more:
        return same_again(step, rehearsed)
    whole = rehearsed.tokens_read + rehearsed.tokens_to_come
    left = rehearsed.last_time * (whole / rehearsed.tokens_read)
    unpaid = max(0, whole * _READING - left.tokens)  # its notes on the sample may have been saved ones
    return Forecast(left + rehearsed.price_of(unpaid), [scaled_up(step)])
