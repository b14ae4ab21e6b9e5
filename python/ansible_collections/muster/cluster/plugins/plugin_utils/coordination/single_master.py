"""The default way: every host runs the task, and one at a time may write to each cluster."""

from __future__ import annotations

import time

from ..failure import Result
from . import election
from .election import State
from .member import Member


def run(member: Member) -> Result:
    member.recall_or_identify()
    member.decide(election.before_reading)
    while True:
        reply = member.run_slice(pause_after_writes=len(member.peers.batch) > 1)
        if reply.final:
            if not reply.result.get("failed"):
                member.update(State.DONE, obstacle=None)
            return reply.result
        if reply.needs_lock:
            # Its server has come up since it asked, and the lock must be the right cluster's.
            if member.me.waited and not member.me.identity.has_uid:
                member.identify()
            member.reached()
            member.decide(election.before_writing)
        elif reply.unreached:
            member.stopped_by(reply.result)
            others = [other for other in member.board.others() if other.host in member.peers.batch]
            peer = election.outlasted_by(member.me, others, time.monotonic())
            if peer:
                reply.result["msg"] += (
                    f" {peer.host} has done this task on what seems to be the same cluster, so "
                    "this host stopped waiting. With once: true it would have been passed over."
                )
                return reply.result
        elif not reply.writing:
            member.reached()
