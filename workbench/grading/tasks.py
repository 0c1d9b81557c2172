"""Writes an exercise's task: its task.md, then how it is launched and scored."""

import re
from itertools import accumulate

from workbench.core.card_choice import with_article
from workbench.core.target import SIMULATED_CARD
from workbench.core.wording import listing
from workbench.grading.exercises import STEP_NAMES, Exercise, spelled
from workbench.grading.launches import chosen_parts
from workbench.grading.settings import LEARNERS_CHOICE, TURN


def task_markdown(exercise: Exercise) -> str:
    return f"## {_statement(exercise)}\n\n{_terms(exercise)}"


def task_cell(exercise: Exercise) -> str:
    """The task in a notebook. Lesson 1 folds the terms, since their notation is taught later."""
    terms = _terms(exercise)
    if exercise.settings.lesson == 1:
        summary = "<summary>How it is launched and scored</summary>"
        terms = f"<details>{summary}\n\n{terms}\n\n</details>"
    return f"### {_statement(exercise)}\n\n{terms}"


def answer_cell(exercise: Exercise) -> str:
    return f"%%exercise {exercise.name}\n{exercise.starter.strip()}"


def _statement(exercise: Exercise) -> str:
    title = f"{exercise.settings.title} (`{exercise.name}`)"
    return "\n\n".join(filter(None, [title, exercise.task, _card(exercise), _constants(exercise)]))


def _terms(exercise: Exercise) -> str:
    launches = _host_code(exercise) if exercise.is_driven else _launches(exercise)
    return f"{launches}\n\n{_scoring(exercise)}"


def _card(exercise: Exercise) -> str:
    if exercise.card is SIMULATED_CARD:
        return ""
    return (
        f"**For {with_article(exercise.card.name)} or newer.** It is judged as one in the "
        "simulator, so you need no such GPU."
    )


def _constants(exercise: Exercise) -> str:
    names = listing(f"`{name}`" for name in exercise.constants)
    return names and f"**Constant memory:** the exercise sets {names} before it launches anything."


def _host_code(exercise: Exercise) -> str:
    return f"**Launched by** this host code:\n\n```python\n{exercise.host_code}\n```"


def _launches(exercise: Exercise) -> str:
    calls = []
    for launch, heading in zip(exercise.settings.launch, exercise.headings, strict=True):
        parts = {"grid": launch.grid, "block": launch.block}
        parts |= {"shared": launch.shared} if launch.shared != "0" else {}
        shown = (
            name if text == LEARNERS_CHOICE else f"dim3({text})" if _has_axes(text) else text
            for name, text in parts.items()
        )
        calls.append(f"`{heading.name}<<<{', '.join(shown)}>>>`")
        if launch.repeat is not None:
            calls[-1] += f" `{launch.repeat}` times, with `{TURN}` counting from 0"
    text = f"**Launched as** {', then '.join(calls)}"
    if "cdiv" in text:
        text += ", where `cdiv` divides and rounds up"
    if chosen := chosen_parts(exercise):
        text += f". You give {listing(f'`{part}`' for part in chosen)} in the starter's comments"
    return f"{text}."


def _has_axes(arithmetic: str) -> bool:
    depths = accumulate((character == "(") - (character == ")") for character in arithmetic)
    return (",", 0) in zip(arithmetic, depths, strict=True)


def _scoring(exercise: Exercise) -> str:
    pairs = zip(STEP_NAMES, exercise.weights, strict=True)
    steps = [f"{name.lower()} ({weight or 'required'})" for name, weight in pairs]
    text = (
        f"**Points** out of 100, each step counting only after those before it: {listing(steps)}."
    )
    if not exercise.limits:
        return text
    rows = "\n".join(f"- {limit.label}: {limit}" for limit in exercise.limits)
    # Show only the sizes that the launch or the kernel names, not hyperparameters.
    texts = [f"{launch.grid} {launch.block}" for launch in exercise.settings.launch]
    texts += [exercise.host_code] if exercise.is_driven else []
    known = re.findall(r"\w+", " ".join([*texts, *(found.text for found in exercise.headings)]))
    counted = exercise.settings.sizes.counted
    sizes = {name: n for name, n in counted.items() if type(n) is int and name in known} or counted
    return f"{text} Technique means, at {spelled(sizes)}:\n\n{rows}"
