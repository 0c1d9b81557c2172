"""`workbench calibrate`, and the use of a card's file as a target."""

from itertools import count

import pytest
import torch
from typer.testing import CliRunner

import workbench as wb
from workbench.backends.gpu import driver
from workbench.cli.commands import app
from workbench.core.card_choice import card_named
from workbench.core.target import CARD_FOLDER, CARDS
from workbench.measure.calibration import measuring

H100 = (CARD_FOLDER / "H100.toml").read_text()


def calibrate(path):
    return CliRunner().invoke(app, ["calibrate", str(path)])


def test_only_the_h100s_rates_are_measured_and_all_are_within_the_peaks():
    assert [name for name, card in CARDS.items() if card.rates.is_measured] == ["H100"]
    for card in CARDS.values():
        rates = card.rates
        flops = 2 * rates.float_lanes * card.multiprocessors * rates.clock_hz
        assert 0.95 * card.flops < flops < 1.006 * card.flops  # A data sheet rounds.
        assert 0.8 * card.bytes_per_second < rates.dram_bytes_per_second < card.bytes_per_second


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_a_cards_file_is_a_target(tmp_path, elementwise, saved):
    lines = [line for line in H100.splitlines() if not line.startswith("dram_bytes")]
    text = "\n".join([*lines, "dram_bytes_per_second = 1e11"]).replace('"H100"', '"Slow"')
    (path := tmp_path / "slow.toml").write_bytes(saved(text).encode())
    with wb.options(target=path):
        profile = wb.profile(elementwise("y[i] = x[i];"), torch.ones(2**18))
    assert profile.device == "Slow"
    assert profile.seconds == pytest.approx(8 * 2**18 / 1e11, rel=0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("", "it lacks 'attributes'"),
        ("name = ", "Invalid value"),
        (H100.replace("\nl2_cycles", "\n# "), "l2_cycles"),
        (H100.replace("\nl2_cycles = ", "\nl2_cycles = -"), "l2_cycles must be a number above 0"),
        (H100.replace("\nl2_cycles = ", '\nl2_cycles = "many"  # '), "l2_cycles must be a number above 0"),
        (H100.replace("MULTIPROCESSOR_COUNT = 132", "MULTIPROCESSOR_COUNT = 0"), "multiprocessors must be"),
    ],
)  # fmt: skip
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, message):
    path = tmp_path / "card.toml"
    if text is not None:
        path.write_text(text)
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.options(target=str(path))


def test_it_needs_a_gpu_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "gpu_count", lambda: 0)
    result = calibrate(path := tmp_path / "card.toml")
    assert result.exit_code == 1 and "no GPU" in result.output and not path.exists()
    path.write_text("mine")
    assert calibrate(path).exit_code == 2 and path.read_text() == "mine"
    assert "must end in .toml" in calibrate(tmp_path / "card.txt").output


@pytest.mark.gpu
@pytest.mark.real_gpu
@pytest.mark.slow
def test_what_it_writes_describes_this_gpu(tmp_path, monkeypatch):
    """Other tests may share the GPU, so each microbenchmark runs, and its time is not used."""
    times = count(1)

    def seconds(work):
        with wb.options(raw=True):
            work()
        return next(times) * 1e-3

    monkeypatch.setattr(measuring, "_seconds", seconds)
    result = calibrate(path := tmp_path / "card.toml")
    assert result.exit_code == 0, result.output
    card, real = card_named(path), driver.card_of(0)
    assert card.rates.is_measured
    assert (card.name, card.multiprocessors, card.l2_bytes) == (real.name, real.multiprocessors, real.l2_bytes)  # fmt: skip
