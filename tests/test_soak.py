from scripts.soak import soak


def test_a_short_soak_loses_nothing():
    assert soak(tasks=800, senders=4, panes=4, seed=1, seconds=150) == []
