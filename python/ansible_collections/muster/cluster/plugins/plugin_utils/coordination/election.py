"""Which host writes. These are pure functions of the hosts' entries and the time.

docs/single-master.md gives the rules in words.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from .identity import Identity, same_cluster

# How long a host lets those before it in the play find their cluster.
HEAD_START = 3.0
# How long a server may stay down after another master has done the work: in a cluster that was
# up, and in one that was still starting.
GRACE = 8.0
GRACE_WHILE_STARTING = 30.0
# Past its timeout by this much, the holder of a lock counts as hung.
OVERDUE = 15.0
# The shortest rest before a host that has no server asks for its cluster again.
ASK_AGAIN = 1.5
UNCONNECTED = ("dns", "tcp", "tls")


class State(str, Enum):
    IDENTIFYING = "identifying"
    READY = "ready"  # It reaches its API server.
    UNREACHED = "unreached"  # It does not.
    LOCKED = "locked"  # It holds its cluster's lock.
    DONE = "done"  # It has a result that stands for its cluster.
    GONE = "gone"  # It has ended in another way.


class Obstacle(NamedTuple):
    """Why a host reaches no API server."""

    cause: str
    msg: str
    stage: str | None = None
    final: bool = False  # The host has stopped trying.


class Entry(NamedTuple):
    """What one host of a call tells the others."""

    host: str
    position: int  # In the play.
    began: float
    deadline: float
    state: State
    since: float  # When it entered that state.
    identity: Identity = Identity()
    asked: float = 0.0  # When it last asked for its identity.
    obstacle: Obstacle | None = None
    waited: bool = False  # It has had an obstacle.
    acquisitions: int = 0  # How often it has acquired the lock.


class Play(NamedTuple):
    """What Ansible will do with the hosts that have no entry yet."""

    workers: int = 1
    starting: Sequence[tuple[int, str]] = ()  # Those that it starts at once, with their positions.
    later: Sequence[str] = ()  # Those that are sure to run the task after this host.


class Step(Enum):
    WAIT = "wait, and decide again"
    IDENTIFY = "ask for the cluster's identity again"
    ACQUIRE = "acquire the lock"
    READ = "run without the lock"
    LAST_TRY = "run without the lock, and with no time left"
    TAKE = "take another host's result"
    SKIP = "leave the task to a later host"
    FAIL = "fail with the obstacle"


class Decision(NamedTuple):
    step: Step
    source: Entry | None = None  # Whose result to take.


def rivals(me: Entry, others: Sequence[Entry]) -> list[Entry]:
    """The hosts that are not known to be of another cluster."""
    return [other for other in others if same_cluster(me.identity, other.identity) is not False]


def before_reading(me: Entry, others: Sequence[Entry], now: float) -> Decision:
    """The default way's start: the first host of a cluster writes, and the rest then check."""
    near = rivals(me, others)
    if any(_holds_lock(other, now) for other in near):
        return Decision(Step.WAIT)
    is_first = not any(other.acquisitions or other.state is State.DONE for other in near)
    return Decision(Step.ACQUIRE if is_first and me.state is State.READY else Step.READ)


def before_writing(me: Entry, others: Sequence[Entry], now: float) -> Decision:
    """The default way, for a host that has found something to write."""
    is_held = any(_holds_lock(other, now) for other in rivals(me, others))
    return Decision(Step.WAIT if is_held else Step.ACQUIRE)


def outlasted_by(me: Entry, others: Sequence[Entry], now: float) -> Entry | None:
    """The master that finished long enough ago to show that this one's server is not coming."""
    if me.obstacle is None or me.obstacle.stage not in UNCONNECTED:
        return None
    # A dead server gives no uid, so the CA must do, unless it is seen on two clusters.
    alike = [other.identity for other in rivals(me, others) if other.identity.ca == me.identity.ca]
    first = next((identity for identity in alike if identity.has_uid), Identity())
    ca_tells = bool(me.identity.ca) and all(same_cluster(first, one) is not False for one in alike)
    for other in others:
        same = same_cluster(me.identity, other.identity)
        likely = same or (same is None and ca_tells and other.identity.ca == me.identity.ca)
        grace = GRACE_WHILE_STARTING if other.waited else GRACE
        if likely and other.state is State.DONE and now > max(other.since, me.began) + grace:
            return other
    return None


def elect(me: Entry, others: Sequence[Entry], now: float, play: Play) -> Decision:
    """The next step under `once`, where the lock's holder runs the task for its cluster."""
    near = rivals(me, others)
    present = {me.host, *(other.host for other in others)}
    coming = [position for position, host in play.starting if host not in present]
    if me.obstacle and me.obstacle.cause == "host_unreachable":
        # Ansible should drop such a host, unless it would never have been needed.
        near = [other for other in near if other.position < me.position]
        coming = [position for position in coming if position < me.position]
    same = [other for other in near if same_cluster(me.identity, other.identity)]
    # A host that knows its cluster, and can run the task, does not rely on one that does not.
    trusted = same if me.state is State.READY and me.identity.has_uid else near

    for other in same:
        if other.state is State.DONE:
            return Decision(Step.TAKE, other)
    results = [other for other in trusted if other.state is State.DONE]
    if results:
        source = min(results, key=lambda other: other.identity.ca != me.identity.ca)
        return (
            _keep_asking(me, now) if _may_yet_tell(me, source, now) else Decision(Step.TAKE, source)
        )

    is_held = any(_holds_lock(other, now) for other in trusted)
    coming += [other.position for other in near if other.state is State.IDENTIFYING]
    able = [other.position for other in near if other.state is State.READY]
    is_early = now < me.since + HEAD_START
    if me.state is State.READY:
        # Workers start side by side, and operators expect the first master to be tried first.
        is_behind = is_early and any(position < me.position for position in coming + able)
        return Decision(Step.WAIT if is_held or is_behind else Step.ACQUIRE)
    if is_held or able or (is_early and coming):
        return _keep_asking(me, now)
    return Decision(_with_no_server_anywhere(me, others, now, play))


def passed_over(runner: Entry, entries: Sequence[Entry]) -> list[dict[str, str]]:
    """The hosts that would have run the task in place of `runner`, with what stopped them."""
    return [
        {"host": entry.host, "cause": entry.obstacle.cause, "msg": entry.obstacle.msg}
        for entry in sorted(rivals(runner, entries), key=lambda entry: entry.position)
        if entry.obstacle and (entry.position <= runner.position or entry.acquisitions)
    ]


def _holds_lock(entry: Entry, now: float) -> bool:
    # The server still guards each write, so it is safe to go past a hung host.
    return entry.state is State.LOCKED and now < max(entry.deadline, entry.since) + OVERDUE


def _keep_asking(me: Entry, now: float) -> Decision:
    rest = max(ASK_AGAIN, (now - me.since) / 5)
    is_due = me.obstacle is not None and not me.obstacle.final and now >= me.asked + rest
    return Decision(Step.IDENTIFY if is_due else Step.WAIT)


def _may_yet_tell(me: Entry, source: Entry, now: float) -> bool:
    """Whether this host's server seems to be starting, and may turn out to be another cluster's."""
    if me.obstacle is None or me.obstacle.final or now >= me.deadline:
        return False
    if source.waited and now < source.since + GRACE_WHILE_STARTING:
        return True
    return me.obstacle.stage == "ready" and now < max(source.since, me.began) + GRACE


def _with_no_server_anywhere(me: Entry, others: Sequence[Entry], now: float, play: Play) -> Step:
    if me.obstacle and me.obstacle.final:
        return Step.FAIL
    # A host that only waited for a worker does not wait out the call's timeout once more.
    for other in rivals(me, others):
        gave_up = other.state is State.GONE and other.obstacle and other.obstacle.final
        if gave_up and other.since >= other.deadline and 0 <= me.began - other.since < GRACE:
            return Step.LAST_TRY
    stuck = {me.host, *(other.host for other in others if other.obstacle)}
    keeps_others_out = len(stuck) >= play.workers and set(play.later) - stuck
    return Step.SKIP if keeps_others_out and now > me.began + GRACE else Step.READ
