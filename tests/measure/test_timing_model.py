"""The timing model against the times that an H100 took. No clock is read here."""

import pytest

from benchmarks.timed_kernels import FITTED, HELD_OUT, TILINGS, judging
from workbench.backends.gpu import driver

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)


@pytest.mark.parametrize("cases", [FITTED, HELD_OUT], ids=["fitted", "held out"])
def test_estimates_are_near_and_in_order(cases):
    found = judging.outcomes(cases)
    assert judging.median_error(found) <= 0.25
    assert len(judging.within_twice(found)) >= 0.9 * len(found)
    assert judging.misordered(found) == []


def test_the_models_choice_of_tiles_is_near_the_best():
    ((chosen, best),) = judging.choices(judging.outcomes(TILINGS))
    assert chosen.measured <= 1.15 * best.measured
