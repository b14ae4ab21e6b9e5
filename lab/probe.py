"""How the lab asks whether one of its servers is up."""

import http.client
import ssl


def answers(port: int, path: str, tls: ssl.SSLContext | None) -> bool:
    """Whether a GET on loopback gives 200."""
    connection = (
        http.client.HTTPSConnection("127.0.0.1", port, timeout=2, context=tls)
        if tls
        else http.client.HTTPConnection("127.0.0.1", port, timeout=2)
    )
    try:
        connection.request("GET", path)
        return connection.getresponse().status == http.client.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
