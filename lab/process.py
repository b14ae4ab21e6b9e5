"""Servers that can be stopped, frozen and restarted, and that never outlive their parent."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The kernel sends the parent-death signal when the starting *thread* ends, so one thread that
# lasts as long as the interpreter starts every server.
_SPAWNER = ThreadPoolExecutor(max_workers=1)
_RESERVED: list[socket.socket] = []


def free_port() -> int:
    """A loopback port that refuses connections until a server binds it with SO_REUSEADDR."""
    # A bound socket that never listens keeps the kernel from giving the port to anyone else,
    # even while its server is down.
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _RESERVED.append(holder)
    return int(holder.getsockname()[1])


def listening(port: int) -> bool:
    """Whether something accepts connections on a loopback port."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(
    condition: Callable[[], object], what: str, timeout: float = 120, interval: float = 0.1
) -> None:
    """Poll until `condition` returns something true."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(interval)


class Process:
    """One server. `argv` may be changed between a stop and the next start."""

    def __init__(self, argv: Sequence[str | Path], log: Path) -> None:
        self.argv = [str(argument) for argument in argv]
        self.log = log
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def running(self) -> bool:
        """Whether it was started and has not ended."""
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        """The id of the latest start."""
        if self._child is None:
            raise ProcessLookupError(f"{self.argv[0]} was never started")
        return self._child.pid

    def start(self) -> None:
        """Start it unless it runs, and return at once."""
        if not self.running:
            self._child = _SPAWNER.submit(self._spawn).result()

    def stop(self) -> None:
        """Ask it to shut down, and kill it if that takes more than ten seconds."""
        self.resume()
        self._signal(signal.SIGTERM)
        try:
            if self._child:
                self._child.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()

    def kill(self) -> None:
        """End it as a power cut would."""
        self._signal(signal.SIGKILL)
        if self._child:
            self._child.wait()

    def restart(self) -> None:
        """Kill it and start it again."""
        self.kill()
        self.start()

    def pause(self) -> None:
        """Freeze it: its port still accepts, and nothing answers."""
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        """Undo `pause`."""
        self._signal(signal.SIGCONT)

    def wait_until(self, condition: Callable[[], object], what: str, timeout: float = 120) -> None:
        """Poll for `condition`, and fail with the end of the log if the server exits first."""

        def holds() -> object:
            if not self.running:
                tail = self.log.read_text(errors="replace")[-2000:]
                raise ChildProcessError(f"exited while waiting for {what}:\n{tail}")
            return condition()

        wait_until(holds, f"{what} (see {self.log})", timeout)

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *self.argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _signal(self, number: signal.Signals) -> None:
        if self._child:
            self._child.send_signal(number)
