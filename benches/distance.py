"""How many round trips a task costs when its API server is far away."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from benches.rig import Rig, Row
from lab.process import free_port

ROUND_TRIP = 0.05


def round_trips(rig: Rig) -> Iterator[Row]:
    """The time that the distance adds, beside a relay that adds none, in round trips."""
    port, src, namespace = rig.cluster.ports[0], rig.manifest(1), rig.namespace()
    with _relay(port, ROUND_TRIP) as far, _relay(port, 0) as near:
        rivals = {
            name: rig.apply(src=src, namespace=namespace, server=f"https://127.0.0.1:{relay}")
            for name, relay in (("far", far), ("near", near))
        }
        taken = rig.race(rivals, {"master": rig.local}, 3 * rig.rounds)
    trips = round((taken["far"] - taken["near"]) / ROUND_TRIP)
    yield Row("One unchanged object, 50 ms away", trips, "the limit", 4, 1, "round trips")


@contextmanager
def _relay(target: int, round_trip: float) -> Iterator[int]:
    """A port that leads to `target`, with half of `round_trip` added each way."""
    loop = asyncio.new_event_loop()

    async def pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                loop.call_later(round_trip / 2, writer.write, data)
        loop.call_later(round_trip / 2, writer.close)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)  # TCP's handshake, which loopback has answered at once.
        from_server, to_server = await asyncio.open_connection("127.0.0.1", target)
        await asyncio.gather(pass_on(reader, to_server), pass_on(from_server, writer))

    port = free_port()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", port))
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield port
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        server.close()
        loop.close()
