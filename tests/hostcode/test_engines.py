"""How tasks share a card's engines."""

import random

import pytest

from workbench.hostcode.device.engines import Engines, EngineTask


def played(*tasks):
    """Each is an engine, its seconds, its share, and the positions of those that it follows."""
    engines, made = Engines(), []
    for number, (engine, seconds, share, *after) in enumerate(tasks):
        made.append(EngineTask(number, engine, 0.0, seconds, share))
        engines.add(made[-1], [made[position] for position in after])
    return [(engines.end_of(task) and task.start, task.end) for task in made]


def test_an_engine_takes_whole_tasks_in_turn_and_beside_another_engine():
    assert played(("a", 2, 1), ("a", 3, 1), ("b", 4, 1)) == [(0, 2), (2, 5), (0, 4)]


def test_a_task_that_is_ready_goes_before_an_earlier_one_that_is_not():
    assert played(("a", 5, 1), ("b", 1, 1, 0), ("b", 2, 1)) == [(0, 5), (5, 6), (0, 2)]


def test_tasks_overlap_as_far_as_there_is_room():
    assert played(*[("a", 1, 0.5)] * 3) == [(0, 1), (0, 1), (1, 2)]
    assert played(("a", 2, 0.5), ("a", 2, 1))[1] == pytest.approx((0, 3))


@pytest.mark.parametrize("seed", range(5))
def test_an_engine_never_does_more_than_it_can(seed):
    draw = random.Random(seed)
    tasks = [
        ("a", draw.uniform(0.01, 5), draw.choice([0.01, 0.3, 0.7, 1]), *draw.sample(range(k), min(k, draw.randrange(2))))
        for k in range(100)
    ]  # fmt: skip
    spans = played(*tasks)
    for (_, seconds, _, *after), (start, end) in zip(tasks, spans, strict=True):
        assert end - start >= seconds * 0.999999
        assert all(spans[position][1] <= start for position in after)
        done = [
            task[1] * task[2] for task, span in zip(tasks, spans, strict=True) if span[1] <= end
        ]
        assert sum(done) <= end * 1.000001
