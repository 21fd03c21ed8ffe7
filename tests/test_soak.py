from scripts import soak_branches
from scripts.soak import soak


def test_a_short_soak_loses_nothing():
    assert soak(tasks=800, senders=4, panes=4, seed=1, seconds=150) == []


def test_a_short_soak_on_branches_merges_each_change_once():
    assert soak_branches.soak(files=30, panes=3, seed=1) == []
