"""Gets a request to the core on a host, and the library too when the host lacks it."""

from __future__ import annotations

import base64
import json
import re
from typing import Any

from ..failure import Failure, Result
from ..release import ANSIBLE_RELEASE
from .libraries import LIBRARIES, encode

RUNNER = "muster.cluster.runner"
OLDEST_GLIBC = (2, 17)
OLDEST_PYTHON = (3, 6)
NEEDS = "A host needs Linux, glibc 2.17 or later and Python 3.6 or later."
NEWER_PYTHON = "Install Python 3.6 or later and point ansible_python_interpreter at it"
SSH_REMARKS = re.compile(r"^(debug\d: |OpenSSH_|(Shared c|C)onnection to ).*", re.MULTILINE)
DELEGATE = "or run the task from another host with delegate_to."
# After these another host may do better, so they are not the task's own result.
ENDED_BY_THE_HOST = ("host_unreachable", "host_out_of_memory")
NO_MEMORY = re.compile(r"MemoryError|[Oo]ut of memory|allocate memory")


class Transport:
    def __init__(self, action: Any, task_vars: dict[str, Any]) -> None:
        self._action = action
        self._task_vars = task_vars
        # Ansible hands over a discovered interpreter with one result only.
        self.facts: dict[str, Any] = {}

    def call(self, task: str, request: dict[str, Any], background: bool = False) -> Result:
        # Encoded, because Ansible rewrites some words wherever they stand in a module's text.
        arguments = {"task": task, "request": base64.b64encode(encode(request).encode()).decode()}
        arguments.update(_key_handling(background))
        if not background:
            return self._deliver(arguments)
        # A job in the background could not ask for the library.
        probe = self._deliver({})
        if not probe["cached"]:
            arguments["library"] = LIBRARIES[probe["architecture"]].packed()
        result = self._execute(arguments, background=True)
        if "SyntaxError" in _output(result):
            raise Failure(
                "host_unsupported",
                "This host's Python runs Muster, but is too old for Ansible's own async wrapper.",
                "Drop async from the task, or point ansible_python_interpreter at a Python that "
                "this ansible-core supports.",
            )
        return result

    def _deliver(self, arguments: dict[str, str]) -> Result:
        result = self._execute(arguments)
        if "muster_platform" in result:
            platform = result["muster_platform"]
            _check(platform)
            library = LIBRARIES[platform["architecture"]].packed()
            result = self._execute({**arguments, "library": library})
        if "muster_platform" in result:
            _check({"error": "it did not arrive", **result["muster_platform"]})
        if result.get("failed") and "cause" not in result:
            raise _crash(result, self._action._connection.become)
        if result.get("cause") in ENDED_BY_THE_HOST:
            raise Failure(result["cause"], result["msg"], result["fix"])
        return result

    def _execute(self, arguments: dict[str, str], background: bool = False) -> Result:
        digests = {architecture: library.digest for architecture, library in LIBRARIES.items()}
        words = [f"{name}={value}" for name, value in {**digests, **arguments}.items()]
        result: Result = self._action._execute_module(
            module_name=RUNNER,
            module_args={"muster": " ".join(["muster-arguments", *words])},
            task_vars=self._task_vars,
            wrap_async=background,
        )
        self.facts.update(result.pop("ansible_facts", {}))
        if "muster_wrapped" in result:
            result = json.loads(result["muster_wrapped"])
        return result


def _key_handling(background: bool) -> dict[str, str]:
    """How the host is to treat keys of an object that Ansible takes for its own."""
    # Older releases remove these from a registered result, at any depth.
    reserved = ["_ansible_"] if ANSIBLE_RELEASE < (2, 22) else []
    decodes_types = ANSIBLE_RELEASE >= (2, 19)
    # The result of a job is fetched by async_status, which would not unwrap it.
    if decodes_types and background:
        reserved.append("__ansible_type")
    return {"reserved": ",".join(reserved), "wrap": "yes" * (decodes_types and not background)}


def _unsupported(lack: str, remedy: str) -> Failure:
    return Failure("host_unsupported", f"{lack} {NEEDS}", f"{remedy}, {DELEGATE}")


def _out_of_memory(evidence: str) -> Failure:
    return Failure(
        "host_out_of_memory",
        f"Python ran out of memory on the host ({evidence}).",
        f"Give the host or the task's user more memory (see free, dmesg and ulimit -v), {DELEGATE}",
    )


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _check(platform: dict[str, str]) -> None:
    """Raises if the host that described itself so cannot run the core."""
    if platform["system"] != "Linux":
        raise _unsupported(f"This host runs {platform['system']}.", "Use a Linux host")
    if platform["architecture"] not in LIBRARIES:
        raise _unsupported(
            f"This host's architecture is {platform['architecture']}, and this copy of Muster "
            f"was built for {' and '.join(LIBRARIES) or 'none'}.",
            "Install a Muster release, which carries x86_64 and aarch64",
        )
    if _version(platform["libc"]) < OLDEST_GLIBC:
        found = platform["libc"] or "a C library that is not glibc"
        raise _unsupported(f"This host has {found}.", "Use a distribution with a newer glibc")
    if _version(platform["python"]) < OLDEST_PYTHON:
        raise _unsupported(f"This host has Python {platform['python']}.", NEWER_PYTHON)
    if "error" in platform:
        raise _unsupported(
            f"This host ({platform['libc']}) cannot load Muster's core: {platform['error']}.",
            "Let the user run files from ~/.cache or /var/tmp, with /proc mounted",
        )


def _output(result: Result) -> str:
    """What a runner that gave no result printed, without ssh's own remarks."""
    printed = f"{result.get('module_stderr', '')}\n{result.get('module_stdout', '')}"
    return " ".join(SSH_REMARKS.sub("", printed).split())


def _crash(result: Result, become: Any) -> Failure:
    """Explains a runner that gave no result."""
    output = _output(result)
    if "SyntaxError" in output:
        return _unsupported("This host's Python is too old.", NEWER_PYTHON)
    if result.get("rc") in (-9, 128 + 9) or NO_MEMORY.search(output):
        return _out_of_memory(f"exit status {result.get('rc')}: {output[-200:] or 'killed'}")
    no_become = become and re.search(rf"\b{become.name}: (command )?not found", output)
    if result.get("rc") in (126, 127) and not no_become:
        return _unsupported(f"This host's Python did not start ({output[-200:]}).", NEWER_PYTHON)
    return Failure(
        "host_unreachable",
        f"The task ended on the host without a result (exit status {result.get('rc')}): "
        f"{output[-500:] or result.get('msg')}",
        "Check that the host is up and that ansible.builtin.ping works there with the same "
        "become settings, then run the task again.",
    )
