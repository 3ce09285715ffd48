import numpy as np
from scipy import stats

from hopwire.draws import Draws, Purpose

PARTS = np.arange(20_000)


def test_matches_splitmix64_in_plain_integers():
    def step(x):
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    assert step(0) == 0xE220A8397B1DCDAF  # the generator's published first output
    bits = step(step(step(step(7) ^ 11) ^ 3) ^ 5)
    assert Draws(7, 11).uniform(Purpose.RESISTOR, [5])[0] == ((bits >> 12) + 0.5) / 2**52


def test_draws_are_uniform_and_each_counter_gives_independent_ones():
    base = Draws(1, 1).uniform(Purpose.START, PARTS)
    assert stats.kstest(base, "uniform").pvalue > 1e-3
    for other in (
        Draws(2, 1).uniform(Purpose.START, PARTS),
        Draws(1, 2).uniform(Purpose.START, PARTS),
        Draws(1, 1).uniform(Purpose.RESISTOR, PARTS),
        Draws(1, 1).uniform(Purpose.START, PARTS + 1),
    ):
        assert abs(np.corrcoef(base, other)[0, 1]) < 4 / np.sqrt(len(PARTS))
