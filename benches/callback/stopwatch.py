"""An Ansible callback that notes when each task starts and when each of its results arrives."""

import os
import time
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    """Appends `<monotonic time> <start|end> <task name>` lines to the file in BENCH_TIMES.

    If BENCH_ONLY names a module, the tasks of all others are left out.
    """

    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "stopwatch"

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:  # noqa: ARG002
        _note("start", task)

    def v2_runner_on_ok(self, result: Any) -> None:
        _note("end", result._task)


def _note(event: str, task: Any) -> None:
    if task.action != os.environ.get("BENCH_ONLY", task.action):
        return
    with open(os.environ["BENCH_TIMES"], "a", encoding="utf-8") as times:
        times.write(f"{time.monotonic()} {event} {task.name}\n")
