"""`once: true`: one host of each cluster runs the task, and the others take its result."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..failure import Failure, Result
from ..transport.slices import Reply, Slices
from .board import Board, digest
from .peers import Peers
from .single_master import GRACE, OVERDUE, SHORT_SLICE

# How long the other hosts wait for the first one to begin.
HEAD_START = 2.0


class Once:
    def __init__(
        self,
        slices: Slices,
        board: Board,
        peers: Peers,
        connection: dict[str, Any],
        environment: object,
    ) -> None:
        self._slices = slices
        self._board = board
        self._peers = peers
        self._connection = connection
        # Hosts that reach their API server in the same way are taken to be of one cluster.
        self._route = digest([connection, environment])
        self._cluster: str | None = None
        self._asked = False

    def run(self, timeout: float) -> Result:
        # Workers start side by side, and operators expect the first master to be tried first.
        if self._peers.behind_first:
            self._board.expect("began", HEAD_START)
        wrote = False
        while True:
            self._board.take(timeout + OVERDUE - self._slices.elapsed)
            results = self._notes("result")
            if results and not self._asked and all(n["route"] != self._route for n in results):
                self._board.release()
                self._ask_which_cluster()
                continue
            if results:
                nearest = min(results, key=lambda note: note["route"] != self._route)
                return dict(nearest["result"], changed=wrote)
            reply = self._run_while_reached()
            wrote = wrote or bool(reply.result.get("changed"))
            if not reply.unreached:
                return self._share(reply.result)
            self._post("passed", cause=reply.result["cause"], msg=reply.result["msg"])
            if reply.final:
                return dict(reply.result, passed_over=self._passed())
            stuck = [note["host"] for note in self._board.read("passed")]
            if self._slices.elapsed > GRACE and self._peers.kept_out_by(stuck):
                return dict(self._leave(), changed=wrote)
            self._board.give_way()

    def _post(self, topic: str, **note: Any) -> None:
        self._board.post(topic, {**note, "cluster": self._cluster, "route": self._route})

    def _notes(self, topic: str) -> list[dict[str, Any]]:
        """The notes on a topic, but for those known to be from another cluster."""
        notes = self._board.read(topic)
        return [n for n in notes if not self._cluster or n["cluster"] in (None, self._cluster)]

    def _passed(self) -> list[dict[str, str]]:
        shown = ("host", "cause", "msg")
        return [{key: note[key] for key in shown} for note in self._notes("passed")]

    def _ask_which_cluster(self) -> None:
        self._asked = True
        with suppress(AnsibleConnectionFailure, Failure):
            self._cluster = self._slices.aside("cluster_of", self._connection).get("cluster")

    def _run_while_reached(self) -> Reply:
        self._post("began")
        try:
            reply = self._slices.next(SHORT_SLICE)
            while not reply.final and not reply.unreached:
                reply = self._slices.next()
        except AnsibleConnectionFailure as error:
            self._post("passed", cause="host_unreachable", msg=str(error))
            raise
        except Failure as failure:
            return Reply(failure.result, unreached=True)
        self._cluster, self._asked = reply.cluster or self._cluster, True
        return reply

    def _share(self, result: Result) -> Result:
        others = [note for note in self._passed() if note["host"] != self._peers.host]
        result.update(ran_on=self._peers.host, passed_over=others)
        self._post(
            "result", result={k: v for k, v in result.items() if k not in ("diff", "warnings")}
        )
        return result

    def _leave(self) -> Result:
        msg = f"{self._peers.host} reached no API server, and left this task to the next host."
        Display().warning(msg)
        return {"skipped": True, "msg": msg, "objects": [], "passed_over": self._passed()}
