"""A failure on the controller, in the shape of those that the core returns."""

from __future__ import annotations

from typing import Any, Dict

Result = Dict[str, Any]


class Failure(Exception):
    def __init__(self, cause: str, msg: str, fix: str, **details: Any) -> None:
        super().__init__(f"{cause}: {msg} {fix}")
        self.result: Result = {**details, "failed": True, "cause": cause, "msg": msg, "fix": fix}

    @classmethod
    def arguments(cls, msg: str) -> Failure:
        return cls("invalid_arguments", msg, "Correct the task's options. ansible-doc lists them.")
