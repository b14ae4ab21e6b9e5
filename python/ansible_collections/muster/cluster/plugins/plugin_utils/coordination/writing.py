"""The base of the action plugins that write to a cluster."""

from __future__ import annotations

from contextlib import closing
from typing import Any, ClassVar

from .. import private_api
from ..action import HostAction
from ..failure import Result
from ..transport.slices import Slices
from . import single_master
from .board import Board
from .member import Member, Route
from .once import Once, alone
from .peers import Peers

DEFAULT_TIMEOUT = 180.0


class WritingAction(HostAction):
    """Runs a task that writes to a cluster, so that one of its hosts does the writing."""

    # Masters reach one cluster in different ways, so these do not make two calls different.
    connection_options: ClassVar[set[str]] = {
        *("kubeconfig", "context", "server", "ca_cert", "client_cert", "client_key", "token"),
        *("validate_certs", "tls_server_name", "timeout"),
    }

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        peers = Peers(self._task, task_vars)
        if peers.is_alone:
            return alone(slices, peers.host) if options.get("once") else slices.to_the_end()
        names = sorted(options)
        connection = {name: options[name] for name in names if name in self.connection_options}
        work = {name: options[name] for name in names if name not in connection}
        route = Route(self.module, connection, self._surroundings())
        with closing(Board([private_api.place(self._task), work], peers.host)) as board:
            member = Member(slices, board, peers, route, _timeout(options))
            with closing(member):
                return Once(member).run() if options.get("once") else single_master.run(member)

    def _surroundings(self) -> object:
        task = self._task
        return [private_api.environment(self), task.delegate_to, task.become, task.become_user]


def _timeout(options: dict[str, Any]) -> float:
    """Seconds. A value that the core will refuse, or a lack of one, counts as the default."""
    try:
        timeout = float(options["timeout"])
    except (KeyError, TypeError, ValueError):
        return DEFAULT_TIMEOUT
    return timeout if 0 <= timeout < float("inf") else DEFAULT_TIMEOUT
