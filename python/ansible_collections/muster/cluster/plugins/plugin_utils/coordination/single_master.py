"""The default way in which many hosts write as one. docs/single-master.md tells the rules."""

from __future__ import annotations

import time

from ..failure import Result
from ..transport.slices import Reply, Slices
from .board import Board
from .peers import Peers

# How long a host that has no server yet keeps the others waiting.
SHORT_SLICE = 1.5
# How long a server may stay down after another master has done the work: in a cluster that was
# up, and in one that was still starting.
GRACE = 8.0
GRACE_WHILE_STARTING = 30.0
# Past the timeout by this much, the host whose turn it is counts as hung.
OVERDUE = 15.0


def one_writer(slices: Slices, board: Board, timeout: float, peers: Peers) -> Result:
    """Every host runs the task, but only one at a time may write."""
    began = time.time()
    length = SHORT_SLICE if len(peers.batch) > 1 else None
    holding = not board.has("done") and _take_or_wait(slices, board, timeout)
    waited = False
    while True:
        reply = slices.next(length, read_only=not holding)
        if reply.final:
            if not reply.result.get("failed"):
                grace = GRACE_WHILE_STARTING if waited else GRACE
                board.post("done", {"cluster": reply.cluster, "at": time.time(), "grace": grace})
            return reply.result
        if reply.needs_lock:
            holding = _take_or_wait(slices, board, timeout)
            continue
        if reply.unreached or not reply.result.get("changed"):
            holding = False
            board.release()
        waited = waited or reply.unreached
        peer = _outlasted_by(reply, board, peers.batch, began)
        if peer:
            reply.result["msg"] += (
                f" {peer} has done this task on a cluster with the same CA, so this host stopped "
                "waiting. With once: true it would have been passed over."
            )
            return reply.result


def _take_or_wait(slices: Slices, board: Board, timeout: float) -> bool:
    """Takes a free turn. Otherwise waits for the writer, after which there may be nothing to do."""
    if board.take():
        return True
    # The server still guards each write, so it is safe to go past a hung host.
    hung = not board.take(timeout + OVERDUE - slices.elapsed)
    board.release()
    return hung


def _outlasted_by(reply: Reply, board: Board, batch: list[str], began: float) -> str | None:
    """The master that finished long enough ago to show that this one's server is not coming."""
    if reply.cluster is None or reply.result.get("stage") not in ("dns", "tcp", "tls"):
        return None
    for note in board.read("done"):
        same = note["cluster"] == reply.cluster and note["host"] in batch
        if same and time.time() > max(note["at"], began) + note["grace"]:
            return str(note["host"])
    return None
