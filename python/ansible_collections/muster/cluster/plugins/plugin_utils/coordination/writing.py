"""The base of the action plugins that write to a cluster."""

from __future__ import annotations

from contextlib import closing
from typing import Any

from ..action import HostAction
from ..failure import Result
from ..transport.slices import Slices
from . import single_master
from .board import Board
from .once import Once
from .peers import Peers

# Masters reach one cluster in different ways, so these do not make two calls different.
CONNECTION_OPTIONS = {
    *("kubeconfig", "context", "server", "ca_cert", "client_cert", "client_key", "token"),
    *("validate_certs", "tls_server_name", "timeout"),
}
DEFAULT_TIMEOUT = 180.0


class WritingAction(HostAction):
    """Runs a task that writes to a cluster, so that one of its hosts does the writing."""

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        peers = Peers(self._task, task_vars)
        timeout = float(options.get("timeout", DEFAULT_TIMEOUT))
        work = {name: options[name] for name in sorted(options) if name not in CONNECTION_OPTIONS}
        with closing(Board([peers.place, work], peers.host)) as board:
            if not options.get("once"):
                return single_master.one_writer(slices, board, timeout, peers)
            connection = {name: options[name] for name in sorted(options) if name not in work}
            environment: dict[str, Any] = {}
            self._compute_environment_string(environment)
            return Once(slices, board, peers, connection, environment).run(timeout)
