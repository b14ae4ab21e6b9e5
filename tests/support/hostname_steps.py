"""Steps on a throwaway host that the tests of kube_hostname share."""

import json
import shlex

from lab import causes
from lab.core import LIBRARY

CALL = (
    f"import sys; sys.path.insert(0, {str(LIBRARY.parent)!r}); import _core;"
    "print(_core.call('kube_hostname', sys.argv[1]))"
)


def kube_hostname(host, prefix="", check_mode=False, **options):
    """The task's result on `host`, without Ansible. `prefix` is a command to run it under."""
    request = json.dumps({"args": options, "check_mode": check_mode})
    command = shlex.join([str(host.python), "-ISc", CALL, request])
    result = json.loads(host.run(f"{prefix} {command}"))
    causes.note(result)
    return result


def install(host, program, script):
    """Puts a shell script first on the host's PATH."""
    path = host.path("/var/lib/bin") / program
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def first_process_named(name):
    """Set-up that makes the host's first process look like `name`, such as systemd."""
    return f"echo {name} > /run/comm; mount --bind /run/comm /proc/1/comm"
