"""Drives a task of the core slice by slice, as the controller does."""

import json
import uuid

from lab import causes, core


class Slices:
    def __init__(self, task, **args):
        self.task, self.args = task, args
        self.key, self.reply = uuid.uuid4().hex, {}

    def next(self, length=0, **flags):
        """One slice's result, which by default pauses as soon as there is something to wait for."""
        request = {"args": self.args, "slice": {"elapsed": 0, "length": length}, **flags}
        request |= {"key": self.key, "checkpoint": self.reply.get("checkpoint")}
        self.output = core.library().call(self.task, json.dumps(request, default=str))
        result = json.loads(self.output)
        self.reply = result.pop("muster_slice")
        causes.note(result)
        return result

    def pause(self, **flags):
        """A slice that must pause."""
        result = self.next(**flags)
        assert self.reply["paused"], result
        return result

    def finish(self, **flags):
        """The last result."""
        while True:
            result = self.next(length=60, **flags)
            assert not self.reply["needs_lock"]
            if not self.reply["paused"]:
                return result
