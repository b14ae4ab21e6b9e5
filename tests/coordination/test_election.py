"""The rules by which hosts agree on a writer, with no process, file or real clock."""

import random

import pytest
from ansible_collections.muster.cluster.plugins.plugin_utils.coordination import election
from ansible_collections.muster.cluster.plugins.plugin_utils.coordination.election import (
    GRACE,
    GRACE_WHILE_STARTING,
    HEAD_START,
    OVERDUE,
    Entry,
    Obstacle,
    Play,
    State,
    Step,
)
from ansible_collections.muster.cluster.plugins.plugin_utils.coordination.identity import (
    Identity,
    same_cluster,
)

TIMEOUT = 180
FILES = Identity(server="https://127.0.0.1:6443", path="", ca="shared")
A = FILES._replace(namespace_uid="a", priority_level_uid="level-a")
B = FILES._replace(namespace_uid="b", priority_level_uid="level-b")
REFUSED = Obstacle("tcp_refused", "refused", "tcp")


def entry(position, state, identity=A, began=0, **fields):
    fields = {"since": began, "asked": began, "deadline": began + TIMEOUT, **fields}
    return Entry(f"m{position}", position, began, state=state, identity=identity, **fields)


def unreached(position, identity=FILES, obstacle=REFUSED, **fields):
    return entry(position, State.UNREACHED, identity, obstacle=obstacle, waited=True, **fields)


def holder(position, identity=A, **fields):
    return entry(position, State.LOCKED, identity, acquisitions=1, **fields)


def step(me, others, now=0, **play):
    return election.elect(me, others, now, Play(**{"workers": 5, **play})).step


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        pytest.param(A, B, False, id="one CA and one loopback URL, two uids"),
        pytest.param(A, A._replace(ca="other", path="/k8s/c-1"), True, id="direct and by Rancher"),
        pytest.param(A, A._replace(namespace_uid=None), True, id="a user without rights"),
        pytest.param(B, A._replace(namespace_uid=None), False, id="such a user elsewhere"),
        pytest.param(A, A._replace(namespace_uid=None, path="/b"), False, id="a gateway's level"),
        pytest.param(A, FILES, None, id="a dead server with the same CA"),
        pytest.param(A, FILES._replace(ca="other"), False, id="a dead server with another"),
        pytest.param(A, FILES._replace(ca=None), None, id="no CA"),
        pytest.param(FILES._replace(path="/a"), FILES._replace(path="/b"), False, id="Rancher"),
        pytest.param(*[FILES._replace(endpoint="https://api")] * 2, True, id="one endpoint"),
        pytest.param(FILES, FILES, None, id="the same files"),
        pytest.param(A, Identity(), None, id="no kubeconfig"),
    ],
)
def test_hosts_are_of_one_cluster_only_on_proof(one, other, same):
    assert same_cluster(one, other) is same_cluster(other, one) is same


@pytest.mark.parametrize("rule", [election.before_reading, election.before_writing])
def test_the_lock_is_for_one_cluster_and_a_hung_holder_loses_it(rule):
    me = entry(1, State.READY)
    assert rule(me, [holder(0)], 1).step is Step.WAIT
    assert rule(me, [holder(0, FILES)], 1).step is Step.WAIT
    assert rule(me, [holder(0, B)], 1).step is Step.ACQUIRE
    assert rule(me, [holder(0)], TIMEOUT + OVERDUE).step is not Step.WAIT


def test_only_the_first_host_with_a_server_starts_with_the_lock():
    assert election.before_reading(unreached(0), [], 0).step is Step.READ
    me = entry(1, State.READY)
    assert election.before_reading(me, [unreached(0)], 0).step is Step.ACQUIRE
    assert election.before_reading(me, [unreached(0, A, acquisitions=1)], 0).step is Step.READ
    assert election.before_reading(me, [entry(0, State.DONE)], 0).step is Step.READ


def test_a_dead_master_stops_waiting_some_time_after_a_peer_is_done():
    done = entry(1, State.DONE, since=2)
    assert election.outlasted_by(unreached(0), [done], 2 + GRACE) is None
    assert election.outlasted_by(unreached(0), [done], 3 + GRACE) == done
    assert election.outlasted_by(unreached(0, began=9), [done], 3 + GRACE) is None
    started = done._replace(waited=True)
    assert election.outlasted_by(unreached(0), [started], 3 + GRACE) is None
    assert election.outlasted_by(unreached(0), [started], 3 + GRACE_WHILE_STARTING) == started


@pytest.mark.parametrize(
    ("me", "others"),
    [
        pytest.param(unreached(0, B), [], id="known from earlier in the run"),
        pytest.param(unreached(0, FILES._replace(path="/b")), [], id="another path"),
        pytest.param(unreached(0, FILES._replace(ca=None)), [], id="no CA"),
        pytest.param(unreached(0), [entry(2, State.READY, B)], id="a CA seen on two clusters"),
        pytest.param(unreached(0, obstacle=REFUSED._replace(stage="ready")), [], id="it answers"),
    ],
)
def test_a_host_of_what_may_be_another_cluster_goes_on_waiting(me, others):
    assert election.outlasted_by(me, [entry(1, State.DONE), *others], 100) is None


def test_the_first_master_has_a_head_start_of_limited_length():
    me = entry(1, State.READY)
    identifying = entry(0, State.IDENTIFYING, Identity())
    assert step(me, [identifying]) is step(me, [], starting=[(0, "m0")]) is Step.WAIT
    assert step(me, [identifying], HEAD_START) is Step.ACQUIRE
    assert step(me, [unreached(0)]) is step(me, [entry(0, State.READY, B)]) is Step.ACQUIRE
    assert step(me, [identifying._replace(position=2)]) is Step.ACQUIRE


def test_a_host_that_knows_its_cluster_takes_only_that_clusters_result():
    results = [entry(0, State.DONE, B), entry(1, State.DONE, FILES), entry(2, State.DONE)]
    me = entry(3, State.READY)
    assert election.elect(me, results, 0, Play()) == (Step.TAKE, results[2])
    assert step(me, results[:2]) is Step.ACQUIRE


def test_a_host_without_a_server_keeps_asking_while_another_runs():
    assert step(unreached(0), [holder(1)], 1) is Step.WAIT
    assert step(unreached(0), [holder(1)], 2) is Step.IDENTIFY
    assert step(unreached(0), [entry(1, State.DONE)], 2) is Step.TAKE


def test_a_starting_server_is_given_time_to_tell_its_cluster():
    started = [entry(1, State.DONE, waited=True)]
    assert step(unreached(0), started, 10) is Step.IDENTIFY
    assert step(unreached(0), started, GRACE_WHILE_STARTING) is Step.TAKE
    assert step(unreached(0, deadline=5), started, 10) is Step.TAKE
    answering = unreached(0, obstacle=Obstacle("not_ready", "", "ready"))
    assert step(answering, [entry(1, State.DONE)], GRACE - 1) is Step.IDENTIFY
    assert step(answering, [entry(1, State.DONE)], GRACE) is Step.TAKE


def test_hosts_without_servers_wait_side_by_side_and_for_one_timeout():
    assert step(unreached(1), [unreached(0)], 1) is Step.READ
    spent = unreached(0, obstacle=REFUSED._replace(final=True), since=TIMEOUT)
    assert step(spent, [unreached(1)], TIMEOUT) is Step.FAIL
    gone = [spent._replace(state=State.GONE)]
    assert step(unreached(5, began=TIMEOUT + 1), gone, TIMEOUT + 1) is Step.LAST_TRY
    assert step(unreached(5, B._replace(ca="b"), began=TIMEOUT + 1), gone, TIMEOUT + 1) is Step.READ
    assert step(unreached(5, began=TIMEOUT + 60), gone, TIMEOUT + 60) is Step.READ


def test_a_host_is_skipped_only_if_it_keeps_a_later_one_from_starting():
    assert step(unreached(0), [], GRACE + 1, workers=1, later=["m1"]) is Step.SKIP
    assert step(unreached(0), [], GRACE - 1, workers=1, later=["m1"]) is Step.READ
    assert step(unreached(0), [], GRACE + 1, workers=2, later=["m1"]) is Step.READ
    assert step(unreached(0), [], GRACE + 1, workers=1) is Step.READ


def test_an_unreachable_host_fails_unless_an_earlier_one_does_the_work():
    lost = unreached(1, Identity(), Obstacle("host_unreachable", "", final=True))
    assert step(lost, [holder(2)]) is Step.FAIL
    assert step(lost, [holder(0)]) is Step.WAIT
    assert step(lost, [entry(0, State.DONE)]) is Step.TAKE


def test_passed_over_lists_who_would_have_run_in_the_runners_place():
    runner = entry(2, State.DONE)
    lost_server = unreached(4, A, acquisitions=1)
    entries = [lost_server, unreached(3), runner, unreached(1, B), unreached(0)]
    assert [note["host"] for note in election.passed_over(runner, entries)] == ["m0", "m4"]


@pytest.mark.parametrize("seed", range(50))
def test_in_any_order_of_events_each_cluster_is_written_once(seed):
    chance = random.Random(seed)
    truth = [chance.choice([A, B, FILES, Identity()]) for _ in range(chance.randint(1, 6))] + [A]
    chance.shuffle(truth)
    board = {n: entry(n, State.IDENTIFYING, Identity()) for n in range(len(truth))}
    runs, sources, now = [], {}, 0
    while active := [n for n, e in board.items() if e.state not in (State.DONE, State.GONE)]:
        now += chance.random()
        assert now < TIMEOUT
        me = board[n := chance.choice(active)]
        if me.state is State.IDENTIFYING and truth[n].has_uid:
            board[n] = entry(n, State.READY, truth[n], since=now)
        elif me.state is State.IDENTIFYING:
            board[n] = unreached(n, truth[n], since=now)
        elif me.state is State.LOCKED:
            board[n] = me._replace(state=State.DONE, since=now)
        else:
            others = [other for other in board.values() if other is not me]
            decision = election.elect(me, others, now, Play(len(truth)))
            if decision.step is Step.ACQUIRE:
                board[n] = holder(n, truth[n], since=now)
                runs.append(truth[n])
            elif decision.step is Step.TAKE:
                board[n] = me._replace(state=State.GONE)
                sources[n] = decision.source.identity
    assert sorted(runs) == sorted({identity for identity in truth if identity.has_uid})
    assert all(source == truth[n] for n, source in sources.items() if truth[n].has_uid)
