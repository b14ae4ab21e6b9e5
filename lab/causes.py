"""A pytest plugin: a full run fails unless its results carried every cause that Muster has."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lab import CHECKOUT

if TYPE_CHECKING:
    import pytest

# A file, so that worker processes can add to it.
LEDGER = "MUSTER_LAB_CAUSES"
# Where a result holds further results, such as the items of a loop.
NESTED = ("results", "problems", "findings", "passed_over")


def declared() -> set[str]:
    """The variants of the `Cause` enum, as results spell them."""
    source = (CHECKOUT / "src/base/failure/cause.rs").read_text()
    body = source.partition("pub enum Cause {")[2].partition("}")[0]
    variants = re.findall(r"^\s*(\w+),", body, re.MULTILINE)
    return {re.sub(r"(?<=.)(?=[A-Z])", "_", variant).lower() for variant in variants}


def note(result: Any) -> None:
    """Record the causes in a task's result, or in a list of results."""
    if ledger := os.environ.get(LEDGER):
        with open(ledger, "a", encoding="utf-8") as file:
            file.writelines(f"{cause}\n" for cause in _carried(result))


def _carried(result: Any) -> Iterator[str]:
    if isinstance(result, list):
        for item in result:
            yield from _carried(item)
    elif isinstance(result, dict):
        if "cause" in result:
            yield result["cause"]
        yield from _carried([result.get(key) for key in NESTED])


def pytest_configure(config: "pytest.Config") -> None:
    """Open the ledger if this run is of the whole suite."""
    chosen = ("keyword", "markexpr", "deselect", "lf", "collectonly")
    narrowed = any(config.getoption(option, None) for option in chosen)
    if config.args_source.name == "TESTPATHS" and not narrowed and not _is_worker(config):
        descriptor, os.environ[LEDGER] = tempfile.mkstemp(prefix="muster-causes-")
        os.close(descriptor)


def pytest_sessionfinish(session: "pytest.Session") -> None:
    """Fail the run for each cause that no result carried, or that is not declared."""
    if LEDGER not in os.environ or _is_worker(session.config):
        return
    ledger = Path(os.environ.pop(LEDGER))
    produced = set(ledger.read_text().split())
    ledger.unlink()
    faults = [f"no test produced the cause {cause}" for cause in sorted(declared() - produced)]
    faults += [
        f"{cause} is not in src/base/failure/cause.rs" for cause in sorted(produced - declared())
    ]
    if faults:
        print("", *faults, sep="\nFAILED: ")
        session.exitstatus = session.exitstatus or 1


def _is_worker(config: "pytest.Config") -> bool:
    return hasattr(config, "workerinput")
