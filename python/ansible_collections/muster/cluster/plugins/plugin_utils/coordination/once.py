"""`once: true`: one host of each cluster runs the task, and the others take its result."""

from __future__ import annotations

from functools import partial

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..failure import Failure, Result
from ..transport.slices import Reply, Slices
from . import election
from .election import Entry, State, Step
from .identity import same_cluster
from .member import Member


def alone(slices: Slices, host: str) -> Result:
    """The same results in a play of one host, which has nobody to agree with."""
    reply = slices.last()
    result = reply.result
    if reply.unreached:
        why = {"host": host, "cause": result["cause"], "msg": result["msg"]}
        return dict(result, passed_over=[why])
    return dict(result, ran_on=host, passed_over=[])


class Once:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._wrote = False
        # What this host has to show by itself: a result, or why it has none.
        self._result: Result | None = None
        self._failure: Result = {}
        self._lost_connection: AnsibleConnectionFailure | None = None

    def run(self) -> Result:
        rule = partial(election.elect, play=self._member.peers.play())
        step, source = Step.IDENTIFY, None
        while step not in (Step.SKIP, Step.FAIL):
            if source:
                return self._take(source)
            self._attempt(step)
            if self._result is not None and self._member.me.state is State.LOCKED:
                return self._share(self._result)
            step, source = self._member.decide(rule)
        if self._lost_connection:
            raise self._lost_connection
        ending = self._failure if step is Step.FAIL else self._skip()
        return dict(ending, changed=self._wrote, passed_over=self._passed_over(self._member.me))

    def _attempt(self, step: Step) -> None:
        try:
            if step is Step.IDENTIFY:
                self._member.identify()
            elif step is Step.ACQUIRE:
                self._run_while_reached()
            else:
                self._look_for_server(is_last_try=step is Step.LAST_TRY)
        except AnsibleConnectionFailure as error:
            self._lost_connection = error
            self._give_up({"cause": "host_unreachable", "msg": str(error)})
        except Failure as failure:
            self._give_up(failure.result)

    def _run_while_reached(self) -> None:
        while self._result is None:
            reply = self._run_slice()
            if reply.unreached:
                return
            if reply.final:
                self._result = reply.result

    def _look_for_server(self, is_last_try: bool) -> None:
        """Waits with the task itself, which also finds the faults that need no server."""
        if is_last_try:
            self._member.run_out_of_time()
        reply = self._run_slice()
        if reply.unreached:
            return
        self._member.identify()
        if reply.final and reply.result.get("failed") and self._member.me.obstacle:
            # Such as a file that only the masters have. It says nothing of the cluster.
            self._give_up(reply.result)
            return
        self._member.reached()
        if reply.final:
            self._result = reply.result

    def _run_slice(self) -> Reply:
        reply = self._member.run_slice()
        if self._member.me.acquisitions and reply.result.get("changed"):
            self._wrote = True
        if reply.unreached:
            self._failure = reply.result
            self._member.stopped_by(reply.result, final=reply.final)
        return reply

    def _give_up(self, failure: Result) -> None:
        self._failure = failure
        self._member.stopped_by(failure, final=True)

    def _passed_over(self, runner: Entry) -> list[dict[str, str]]:
        return election.passed_over(runner, [self._member.me, *self._member.board.others()])

    def _share(self, result: Result) -> Result:
        member = self._member
        shared = {key: value for key, value in result.items() if key not in ("diff", "warnings")}
        member.board.post("result", shared)
        member.update(State.DONE)
        return dict(result, ran_on=member.me.host, passed_over=self._passed_over(member.me))

    def _take(self, source: Entry) -> Result:
        me = self._member.me
        is_proven = same_cluster(me.identity, source.identity)
        if self._result is not None and not is_proven:
            return self._share(self._result)
        result: Result = self._member.board.read("result", source.host)
        result.update(
            changed=self._wrote, ran_on=source.host, passed_over=self._passed_over(source)
        )
        if not is_proven:
            why = (
                me.obstacle.cause if me.obstacle else "it could not read the Namespace kube-system"
            )
            result["warnings"] = [
                f"{me.host} cannot tell which cluster it belongs to ({why}), and took the result "
                f"of {source.host}. If theirs are different clusters, the task has not run on "
                f"that of {me.host}."
            ]
        return result

    def _skip(self) -> Result:
        msg = f"{self._member.me.host} reached no API server, and left this task to the next host."
        Display().warning(msg)
        return {"skipped": True, "msg": msg, "objects": []}
