"""Work that each task would repeat, done once in the process from which Ansible forks them all."""

from __future__ import annotations

import re
from contextlib import suppress

from .. import private_api
from ..failure import Failure
from . import libraries
from .runner import RUNNER

# Ansible compiles these anew to tell that the runner is no PowerShell module. Should they change,
# a task takes some milliseconds longer.
POWERSHELL_SIGNS = (
    *(b"#Requires -Module", b"#Requires -Version", b"#AnsibleRequires -OSVersion"),
    *(b"#AnsibleRequires -Powershell", b"#AnsibleRequires -CSharpUtil"),
    b"#AnsibleRequires -(OSVersion|PowerShell|CSharpUtil|Wrapper)",
)


def warm_up() -> None:
    for pattern in POWERSHELL_SIGNS:
        re.compile(pattern, re.IGNORECASE)
    private_api.find_module(RUNNER, None)
    with suppress(Failure):
        libraries.own()
