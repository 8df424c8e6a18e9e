"""The server's event loop: asyncio's own, with a repair for Windows.

There, asyncio closes the listening socket for good if a client hangs up before it is accepted
(https://github.com/python/cpython/issues/93821). Its other loop is limited to 512 sockets.
"""

import asyncio
import socket
import sys
from typing import Any

if sys.platform == "win32":
    LOOP = f"{__name__}:WindowsLoop"  # for uvicorn
    # Other errors that a reset gives: "unexpected", "name deleted" and "not connected".
    _RESET = (59, 64, 10057)

    def _is_hang_up(error: object) -> bool:
        return isinstance(error, ConnectionError) or getattr(error, "winerror", None) in _RESET

    class _Proactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(self._accept_next(listener))

        async def _accept_next(self, listener: socket.socket) -> Any:
            while True:
                try:
                    return await super().accept(listener)
                except OSError as error:
                    if listener.fileno() == -1:  # the server has closed it
                        raise
                    if not _is_hang_up(error):
                        await asyncio.sleep(0.1)  # such as a lack of buffers, which takes time

    class WindowsLoop(asyncio.ProactorEventLoop):
        def __init__(self) -> None:
            super().__init__(_Proactor())

        def default_exception_handler(self, context: dict[str, Any]) -> None:
            if not _is_hang_up(context.get("exception")):
                super().default_exception_handler(context)

else:
    LOOP = "auto"
