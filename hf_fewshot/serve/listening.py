"""What the API and the page share: the socket, and the limit on a request."""

import socket
from collections.abc import Sequence

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """On the first of the ports that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((host.strip("[]"), port), family=family)
        except OSError as error:
            cause = error.strerror
            continue
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each answer would wait for 40 ms.
        return listener
    raise OSError(f"Cannot listen on {host}, port {ports[-1]}: {cause}. Change --host or --port.")


def url_of(host: str, listener: socket.socket) -> str:
    address = f"[{host.strip('[]')}]" if ":" in host else host
    return f"http://{address}:{listener.getsockname()[1]}"


class SizeLimit:
    """Stops reading a body at the limit, whether or not the request says how long it is. One path may be `exempt`.

    Starlette's own answers in plain text, and our clients are promised JSON.
    """

    def __init__(self, app: ASGIApp, most: int, exempt: str | None = None) -> None:
        self.app, self.most, self.exempt = app, most, exempt

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > self.most:
                raise HTTPException(413, f"The request is larger than {self.most:,} bytes, which is the limit.")
            return message

        await self.app(scope, receive if scope.get("path") == self.exempt else counting, send)
