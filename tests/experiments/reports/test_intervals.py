import numpy as np
import pytest
import scipy.stats

from experiments.reports.intervals import difference_interval

TRIALS = 1000  # so a coverage of 95% is measured to about 0.7%


def test_with_one_seed_it_is_the_paired_interval_over_frames():
    rng = np.random.default_rng(0)
    other = rng.uniform(1, 5, (1, 200))
    own = other + rng.normal(0.1, 0.2, other.shape)
    _, *ends = difference_interval(own, other)
    assert ends == pytest.approx(scipy.stats.ttest_rel(own[0], other[0]).confidence_interval())
    resampled = scipy.stats.bootstrap(own - other, np.mean, n_resamples=2000, random_state=0).confidence_interval
    assert ends == pytest.approx(resampled, abs=0.003)


def test_where_frames_agree_it_is_welchs_interval_over_seeds():
    own, other = np.array([1.0, 1.3, 1.1]), np.array([0.9, 1.0])
    frames = np.linspace(0, 5, 20)
    _, *ends = difference_interval(own[:, None] + frames, other[:, None] + frames)
    assert ends == pytest.approx(scipy.stats.ttest_ind(own, other, equal_var=False).confidence_interval())


def test_a_difference_within_the_seeds_deviation_is_not_significant():
    frames = np.random.default_rng(0).uniform(1, 5, 654)
    seeds = np.array([[-0.1], [0.0], [0.1]])
    interval = difference_interval(frames + seeds + 0.05, frames + seeds)
    assert interval.difference == pytest.approx(0.05)
    assert interval.low < 0 < interval.high


@pytest.mark.parametrize("seeds", [(2, 2), (3, 3), (3, 1), (5, 5)])
@pytest.mark.parametrize("seed_deviation", [0.0, 0.15, 1.0])
def test_it_covers_the_true_difference(seeds, seed_deviation):
    """Frames differ in difficulty and in which method they suit. A lone seed stands for a method without training."""
    rng = np.random.default_rng(0)
    frames = 50
    covered = 0
    for _ in range(TRIALS):
        difficulty = rng.lognormal(size=frames)
        own, other = (
            difficulty
            + rng.lognormal(sigma=0.6, size=frames)
            + (count > 1) * (rng.normal(0, seed_deviation, (count, 1)) + rng.normal(0, 0.3, (count, frames)))
            for count in seeds
        )
        interval = difference_interval(own + 0.5, other)
        covered += interval.low <= 0.5 <= interval.high
    assert covered / TRIALS >= 0.93
    if min(seeds) >= 3:  # nor is it needlessly wide
        assert covered / TRIALS <= 0.985


def test_frames_without_a_score_are_left_out():
    own = np.array([[1.0, np.nan, 3.0]])
    assert difference_interval(own, np.zeros((1, 3))).difference == 2
    assert difference_interval(own[:, :2], np.zeros((1, 2))) is None
