"""The time between two events, and what must be said about it."""

import math

from workbench.core.card_choice import estimate_for
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.schedule import EventMark, Schedule
from workbench.hostcode.device.timeline import Moment


def seconds_between(context: Context, start: Moment, end: Moment) -> float:
    """It is measured on a GPU, and estimated with none. NaN if there is no estimate."""
    say, schedule = context.problems.say_once, context.timeline.schedule
    if context.device.is_gpu:
        if text := context.runner.clock_note(context, start.copies != end.copies):
            say(f"Note: {text}")
        return end.seconds - start.seconds
    if schedule and start.mark and end.mark:
        return _estimated(context, schedule, start.mark, end.mark)
    say(
        "Note: with no GPU, an extension's events have no time to give, so it is NaN. For an "
        "estimate, give the wrapper to wb.bench."
    )
    return math.nan


def _estimated(context: Context, schedule: Schedule, start: EventMark, end: EventMark) -> float:
    say, seconds = context.problems.say_once, schedule.seconds_between(start, end)
    if seconds is None and schedule.last_unestimated:
        work, cost = schedule.last_unestimated
        say(
            "Note: a time between events is NaN (not a number), because it would include work that "
            f"has no estimate, such as {work.name}{context.lines.place(work.frames)}. It has none, "
            f"since {cost.reason}."
        )
    if seconds is None:
        return math.nan
    say(
        f"Note: each time between events is an {estimate_for(context.rated_card)}. It comes from "
        "a model of the card, and nothing is measured."
    )
    for caveat in schedule.caveats:
        say(f"Note: {caveat}")
    if start.operations == end.operations and not seconds:
        say(
            "Note: a time between events is 0, because no kernel, copy or fill ran between them. "
            "The estimate leaves out all else, such as allocating, prefetching and the host's own "
            "code. To time the host's own code, use std::chrono."
        )
    return seconds
