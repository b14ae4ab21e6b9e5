"""One host's part in a call: it keeps its entry on the board true while it runs its slices."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..failure import Result
from ..transport.slices import Reply, Slices
from . import election
from .board import POLL, Board, load, run_file, store
from .election import Decision, Entry, Obstacle, State, Step
from .identity import Identity, same_cluster
from .peers import Peers

# How long a host that has no server yet keeps the others waiting.
SHORT_SLICE = 1.5


class Route(NamedTuple):
    """How a host gets to its API server."""

    module: str
    connection: dict[str, Any]
    surroundings: object  # What else can change the cluster: the environment, the user, the host.


class Member:
    def __init__(
        self, slices: Slices, board: Board, peers: Peers, route: Route, timeout: float
    ) -> None:
        self.board = board
        self.peers = peers
        self._slices = slices
        self._route = route
        reach = {name: value for name, value in route.connection.items() if name != "timeout"}
        self._cache = run_file([peers.host, route._replace(connection=reach)])
        self._is_recalled = False
        self._locks_seen: list[tuple[str, int, bool]] | None = None
        self._last: Reply | None = None
        now = time.monotonic()
        self.me = Entry(peers.host, peers.position, now, now + timeout, State.IDENTIFYING, now)
        board.publish(self.me)

    def close(self) -> None:
        if self.me.state is not State.DONE:
            self.update(State.GONE)

    def update(self, state: State, **changes: Any) -> None:
        since = self.me.since if state is self.me.state else time.monotonic()
        entry = self.me._replace(state=state, since=since, **changes)
        if entry != self.me:
            self.me = entry
            self.board.publish(entry)

    def reached(self) -> None:
        """Releases the lock, if this host holds it."""
        self.update(State.READY, obstacle=None)

    def stopped_by(self, failure: Result, final: bool = False) -> None:
        """Releases the lock, if this host holds it."""
        obstacle = Obstacle(failure["cause"], failure["msg"], failure.get("stage"), final)
        self.update(State.UNREACHED, obstacle=obstacle, waited=True)

    def identify(self) -> None:
        """Asks the host which cluster it leads to, and whether its server is ready."""
        failure = self._ask()
        if failure:
            self.stopped_by(failure)
        else:
            self.reached()

    def recall_or_identify(self) -> None:
        """As `identify`, but an answer from earlier in the run will do until a reply belies it."""
        known = load(self._cache)
        if known:
            self._is_recalled = True
            self.update(State.READY, identity=Identity(*known))
        else:
            self.identify()

    def decide(self, rule: Callable[[Entry, Sequence[Entry], float], Decision]) -> Decision:
        """Waits until `rule` has a step for this host, and acquires the lock if it says so."""
        while True:
            decision = rule(self.me, self.board.others(), time.monotonic())
            if decision.step is Step.ACQUIRE:
                with self.board.exclusive(election.OVERDUE):
                    decision = rule(self.me, self.board.others(), time.monotonic())
                    if decision.step is Step.ACQUIRE:
                        self.update(State.LOCKED, acquisitions=self.me.acquisitions + 1)
            if decision.step is not Step.WAIT:
                return decision
            time.sleep(POLL)

    def run_slice(self, pause_after_writes: bool = False) -> Reply:
        """Runs a slice, which may write if this host holds the lock, and posts its note."""
        others = election.rivals(self.me, self.board.others())
        notes = self._notes(others)
        is_locked = self.me.state is State.LOCKED
        is_under_way = self._last is not None and self._last.paused and not self._last.unreached
        reply = self._slices.next(
            None if is_under_way else SHORT_SLICE,
            read_only=not is_locked,
            locked=is_locked and pause_after_writes,
            contested=self._is_contested(others),
            peers=notes,
        )
        if self._is_recalled and self._belies_identity(reply):
            self._ask()
            if notes and not self.me.acquisitions:
                # The notes were of another cluster, and may have kept it from writing.
                self._slices.forget()
                return self.run_slice(pause_after_writes)
        if reply.note is not None:
            self.board.post("note", reply.note)
        self._last = reply
        return reply

    def run_out_of_time(self) -> None:
        """Leaves the next slice one try."""
        self._slices.spend(self.me.deadline - time.monotonic())
        self.update(self.me.state, deadline=time.monotonic())

    def _ask(self) -> Result | None:
        question = {"module": self._route.module, "connection": self._route.connection}
        answer = self._slices.aside("cluster_of", question)
        identity = Identity(**answer.get("identity", {}))
        known = self.me.identity
        is_same_server = (identity.server, identity.ca) == (known.server, known.ca)
        if answer.get("failed") and is_same_server and not identity.has_uid:
            identity = known
        self._is_recalled = False
        self.update(self.me.state, identity=identity, asked=time.monotonic())
        store(self._cache, identity if identity.has_uid or not answer.get("failed") else None)
        return answer if answer.get("failed") else None

    def _belies_identity(self, reply: Reply) -> bool:
        known = self.me.identity
        server = reply.result.get("server") or known.server
        return (server, reply.cluster or known.ca) != (known.server, known.ca)

    def _notes(self, others: Sequence[Entry]) -> list[Any]:
        """Only of hosts that are proven to share the cluster: a note can hold back a write."""
        same = [other for other in others if same_cluster(self.me.identity, other.identity)]
        notes = {other.host: self.board.read("note", other.host) for other in same}
        batch = set(self.peers.batch)
        return [{**note, "other_batch": host not in batch} for host, note in notes.items() if note]

    def _is_contested(self, others: Sequence[Entry]) -> bool:
        """Whether another host has held the lock since this host's last slice began."""
        locks = sorted(
            (other.host, other.acquisitions, other.state is State.LOCKED)
            for other in others
            if other.acquisitions
        )
        before, self._locks_seen = self._locks_seen, locks
        return before is not None and (locks != before or any(held for *_, held in locks))
