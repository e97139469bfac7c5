import pytest

from fastvec.training.schedule import Run


def test_the_rate_holds_still_for_each_of_a_few_batches():
    run = Run(2, 1.0, 0.0, 1, "", done=1, batch=0.4)
    assert run.steady_parts() == [(0, 0.4), (0.4, 0.8), (0.8, 1)]
    rates = [rate for part in run.steady_parts() for rate in run.rates(*part)]
    assert rates == pytest.approx([0.5, 0.5, 0.3, 0.3, 0.1, 0.1])


def test_it_falls_in_one_line_over_many():
    run = Run(2, 1.0, 0.0, 1, "", batch=0.001)
    assert run.steady_parts() == [(0, 1)]
    assert run.rates(0, 1) == pytest.approx((1, 0.5), abs=1e-3)
