"""Today's tree against a record that the real 0.1.0 made. tests/packaging runs 0.1.0 itself."""

import pytest

from lab import CHECKOUT
from support import upgrade
from support.upgrade import Release, broken


@pytest.fixture
def today(tmp_path):
    return Release(CHECKOUT, tmp_path)


def test_all_that_it_documented_is_still_offered(today):
    then = upgrade.recorded()["interface"]
    now = today.interface(like=then)
    assert broken(then, now) == []
    for kind in ("module", "inventory"):
        for name, page in now[kind].items():
            added = page["options"].keys() - then[kind][name]["options"].keys()
            assert [option for option in added if page["options"][option]["required"]] == []


def test_its_playbook_runs_on_its_objects_with_the_same_results(today, control_plane):
    # It has no controller-manager, which would write to the objects too.
    plane, record = control_plane().start().wait(), upgrade.recorded()
    upgrade.restore(plane, record["objects"])
    assert broken(record["objects"], upgrade.stored(plane)) == []
    upgrade.assert_takes_over(today, plane, record)


def test_a_lost_key_or_another_type_or_value_counts_as_a_break():
    old = {"a": [{"b": 1}], "c": True}
    assert broken(old, {"a": [{"b": 1, "new": 2}], "c": True, "new": 3}) == []
    for new in ({"a": [{}]}, {"a": []}, {"a": [{"b": 2}]}, {"c": 1}):
        assert len(broken(old, old | new)) == 1
