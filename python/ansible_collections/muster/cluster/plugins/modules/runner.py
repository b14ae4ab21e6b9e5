#!/usr/bin/python
# GNU General Public License v3.0 or later (see LICENSE)
"""Runs on the host: finds the core in an owner-only cache, loads it, and watches it work.

Standard library only, and Python 3.6, in syntax that 3.5 can parse so that it can be told so.
Every task pays for this interpreter's start. `json`, `signal`, `importlib` and `hashlib` would more
than double that time, so the usual path does without them.
"""

import _signal as signal
import binascii
import os
import select
import sys
import time
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import ExtensionFileLoader

DOCUMENTATION = r"""
module: runner
short_description: Load Muster's core on a host (internal)
description:
  - The other modules of this collection run through this one. Do not call it from a task.
author: Muster maintainers (@muster)
"""

EXAMPLES = r"""
- name: Call a module, which calls the runner
  muster.cluster.kube_wait:
"""

# Ansible puts the arguments here, which spares the host an AnsiballZ archive.
ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
OPENING = '"muster-arguments '

STALE_AFTER_SECONDS = 30 * 86400
HEARTBEAT_SECONDS = 0.1
# How long a task that was told to stop has, before it is killed.
GRACE_SECONDS = 0.4
# These edit the host's files, so they are left to stop between two steps.
NEVER_KILLED = ("kube_hostname",)
# In the cache, no link is followed and no FIFO is waited for.
PLAIN_FILE = os.O_NOFOLLOW | os.O_NONBLOCK


def read_arguments() -> "dict[str, str]":
    """Ours are `name=value` words in one JSON string, none of whose characters need escapes."""
    start = ARGUMENTS.index(OPENING) + len(OPENING)
    words = ARGUMENTS[start : ARGUMENTS.index('"', start)].split()
    return dict(word.split("=", 1) for word in words)


def as_json(**result: object) -> bytes:
    import json

    return json.dumps(result).encode()


def architecture() -> str:
    machine = os.uname().machine
    return machine if sys.maxsize > 2**32 else machine + " (32-bit Python)"


def platform() -> "dict[str, str]":
    try:
        libc = os.confstr("CS_GNU_LIBC_VERSION") or ""
    except (OSError, ValueError):
        libc = ""
    return {
        "system": os.uname().sysname,
        "architecture": architecture(),
        "libc": libc,
        "python": sys.version.split()[0],
    }


def cache_directories() -> "list[str]":
    """Where the cache may be. A place that allows execution comes before one that does not."""
    home = os.path.expanduser("~")
    places = {"/var/tmp": "muster-" + str(os.geteuid())}
    # Under become, HOME can still be the login user's.
    if os.access(home, os.X_OK) and os.stat(home).st_uid == os.geteuid():
        places[home] = ".cache/muster"
    no_exec = getattr(os, "ST_NOEXEC", 0)
    roots = sorted(
        filter(os.path.isdir, places),
        key=lambda root: (os.statvfs(root).f_flag & no_exec, root != home),
    )
    return [os.path.join(root, places[root]) for root in roots]


def is_private(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid() and not status.st_mode & 0o077


def is_intact(descriptor: int, digest: str, receipt: str) -> bool:
    """Checks the digest, unless `receipt` shows that this very file passed within the hour.

    Whatever writes to a file also moves its ctime, which no user can set back.
    """
    status = os.fstat(descriptor)
    if not is_private(status):
        return False
    state = repr((status.st_ino, status.st_size, status.st_ctime_ns, time.time() // 3600)).encode()
    try:
        with open(os.open(receipt, os.O_RDONLY | PLAIN_FILE), "rb", buffering=0) as file:
            if file.read() == state:
                return True
    except OSError:
        pass
    import contextlib
    import hashlib

    if hashlib.sha256(content_of(descriptor)).hexdigest() != digest:
        return False
    # Clocks are coarse: a write just after the last one might leave the ctime as it is.
    if time.time() - status.st_ctime > 1:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | PLAIN_FILE
        with contextlib.suppress(OSError), open(os.open(receipt, flags, 0o600), "wb") as note:
            note.write(state)
    return True


def content_of(descriptor: int) -> bytes:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0)


def open_cached(digest: str) -> "int | None":
    """The open file, if an intact copy is cached where only we can write."""
    for directory in cache_directories():
        try:
            if not is_private(os.lstat(directory)):
                continue
            stem = os.path.join(directory, digest)
            descriptor = os.open(stem + ".so", os.O_RDONLY | PLAIN_FILE)
            if is_intact(descriptor, digest, stem + ".checked"):
                return descriptor
            os.close(descriptor)
        except OSError:
            continue
    return None


def store(digest: str, content: bytes) -> None:
    """Caches the library in the first place that takes it."""
    import tempfile

    for directory in cache_directories():
        try:
            os.makedirs(directory, 0o700, exist_ok=True)
            if not is_private(os.lstat(directory)):
                continue
            drop_stale(directory)
            descriptor, partial = tempfile.mkstemp(dir=directory)
        except OSError:
            continue
        try:
            with open(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fchmod(descriptor, 0o700)
                os.fsync(descriptor)
            os.rename(partial, os.path.join(directory, digest + ".so"))
            return
        except OSError:
            os.unlink(partial)


def drop_stale(directory: str) -> None:
    """Removes old releases, and what a killed task left half written."""
    import contextlib

    for name in os.listdir(directory):
        path = os.path.join(directory, name)
        # Tasks that are delegated to one host store at the same time.
        with contextlib.suppress(OSError):
            if time.time() - os.lstat(path).st_mtime > STALE_AFTER_SECONDS:
                os.unlink(path)


def in_memory(content: bytes) -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("muster")
    else:
        import ctypes

        # Python before 3.8 and glibc before 2.27 have no wrapper for this call.
        number = {"x86_64": 319, "aarch64": 279}[architecture()]
        descriptor = ctypes.CDLL(None).syscall(number, b"muster", 1)
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return descriptor


def load(descriptor: int) -> object:
    # Loading by descriptor gets the very file that was checked.
    path = "/proc/self/fd/" + str(descriptor)
    loader = ExtensionFileLoader("_core", path)
    core = loader.create_module(ModuleSpec("_core", loader, origin=path))
    loader.exec_module(core)
    return core


def load_anyhow(cached: "int | None", content: bytes) -> object:
    if cached is not None:
        try:
            return load(cached)
        except ImportError:  # A noexec mount or SELinux forbids the file, but not a copy.
            content = content_of(cached)
    return load(in_memory(content))


def failure(cause: str, msg: str, fix: str) -> bytes:
    return as_json(failed=True, cause=cause, msg=msg, fix=fix)


def out_of_memory(evidence: str) -> bytes:
    return failure(
        "host_out_of_memory",
        "The task ran out of memory on the host: " + evidence + ".",
        "Give the host or the task's user more memory (see free, dmesg and ulimit -v), split the "
        "input over several tasks, or run the task from another host with delegate_to.",
    )


def explain(status: int, printed: bytes) -> bytes:
    """The result of a task whose process gave none."""
    # Part of a result may follow the line that opens it, and may hold a secret.
    said = " ".join(printed.partition(b"\n{")[0].decode(errors="replace").split())[-500:]
    number = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
    if number == signal.SIGKILL:
        return out_of_memory("it was ended by SIGKILL, as the kernel's OOM killer does it")
    if any(words in said for words in ("memory allocation of", "allocate memory", "MemoryError")):
        return out_of_memory("an allocation failed")
    ending = "signal " + str(number) if number else "exit status " + str(os.WEXITSTATUS(status))
    msg = "The task ended on the host without a result (" + ending + "). " + said
    return failure("host_unreachable", msg.strip(), "Run the task again.")


def controller_listens() -> bool:
    """ssh and sudo find that their reader is gone only when there is something to pass on."""
    try:
        os.write(1, b" ")
    except BlockingIOError:
        pass
    except OSError:
        return False
    return True


def watch(child: int, pipe: int, signals: "list[int]", may_kill: bool) -> bytes:
    """Collects the child's result. Stops it at a signal, or when nobody is left to read it."""
    printed, told_at = bytearray(), None
    while True:
        if select.select([pipe], [], [], HEARTBEAT_SECONDS)[0]:
            chunk = os.read(pipe, 1 << 16)
            if not chunk:
                break
            printed += chunk
        elif told_at is None and (signals or not controller_listens()):
            os.kill(child, signal.SIGTERM)
            told_at = time.monotonic()
        elif told_at and may_kill and time.monotonic() - told_at > GRACE_SECONDS:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            return explain(signal.SIGTERM, b"")
    status = os.waitpid(child, 0)[1]
    return explain(status, bytes(printed)) if status else bytes(printed[printed.rfind(b"\n") + 1 :])


def supervise(core: object, arguments: "dict[str, str]") -> bytes:
    """Runs the task in a child process, since one that is killed cannot say why."""
    signals = []  # type: list[int]
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda received, _: signals.append(received))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    reading, writing = os.pipe()
    child = os.fork()
    if child:
        os.close(writing)
        return watch(child, reading, signals, arguments["task"] not in NEVER_KILLED)
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.close(reading)
        os.dup2(writing, 1)
        os.dup2(writing, 2)
        request = binascii.a2b_base64(arguments.pop("request"))
        reserved = [start for start in arguments["reserved"].split(",") if start]
        result = core.serve(arguments["task"], request, reserved)  # type: ignore[attr-defined]
        with open(writing, "wb") as pipe:
            pipe.writelines([b"\n", result])
        os._exit(0)
    except BaseException as error:
        os.write(2, type(error).__name__.encode())
    finally:
        os._exit(1)


def run(arguments: "dict[str, str]") -> bytes:
    digest = arguments.get(architecture())
    cached = open_cached(digest) if digest else None
    content = b""
    if cached is None:
        if not digest or not arguments.get("library"):
            return as_json(muster_platform=platform())
        import zlib

        content = zlib.decompress(binascii.a2b_base64(arguments["library"]))
        store(digest, content)
        cached = open_cached(digest)
    try:
        core = load_anyhow(cached, content)
    except (ImportError, OSError) as error:
        return as_json(muster_platform=dict(platform(), error=str(error)))
    if not arguments.get("task"):
        return as_json(cached=cached is not None, architecture=architecture())
    result = supervise(core, arguments)
    # Ansible would take a map with this key for one of its own types.
    if arguments.get("wrap") and b'"__ansible_type":' in result:
        return as_json(muster_wrapped=result.decode())
    return result


def main() -> None:
    try:
        result = run(read_arguments())
    except MemoryError:
        result = out_of_memory("an allocation failed")
    sys.stdout.buffer.writelines([result, b"\n"])
    sys.stdout.flush()
    os._exit(0)  # Nothing needs the interpreter's tidying up.


if __name__ == "__main__":
    main()
