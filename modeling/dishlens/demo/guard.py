"""What stands between a request and Gradio, which would otherwise fetch addresses and relay files."""

import json
import re
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import limits
from .api import PARAMETER_COUNTS
from .uploads import PHOTO_NAME, Uploads

# Only these routes are open, so one that a later Gradio adds stays shut.
READ = re.compile(
    r"/(config/?|theme\.css|favicon\.ico|manifest\.json|robots\.txt|(assets|static|svelte)/[\w./@-]+)?"
    r"|/gradio_api/(info/?|openapi\.json|app_id|startup-events|heartbeat/[\w-]+|call/(v2/)?(analyze|explain)/\w+)"
)
CALL = re.compile(r"/gradio_api/(queue/join|cancel|run/predict|call/(v2/)?(?P<endpoint>analyze|explain)/?)")
# What added components need, beside their files.
EXTRA_READ = re.compile(r"/gradio_api/(upload_progress|(call|stream|custom_component)/[\w./-]+)")
EXTRA_CALL = re.compile(r"/gradio_api/(reset|component_server/?|(call|run|stream)/[\w/-]+)")
UPLOAD, EVENTS, FILE = "/gradio_api/upload", "/gradio_api/queue/data", "/gradio_api/file="
HEADERS = [
    # The browser may load nothing from elsewhere. Gradio's own front end needs inline and evaluated scripts.
    (b"content-security-policy", b"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; object-src 'none'"),
    (b"referrer-policy", b"no-referrer"),
]


class Guard:
    """ASGI middleware. With `has_extra`, the app has more components than the page's, whose files are served."""

    def __init__(self, app: ASGIApp, uploads: Uploads, has_extra: bool) -> None:
        self.app, self.uploads, self.has_extra = app, uploads, has_extra

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *HEADERS]
            await send(message)

        try:
            await self.app(scope, await self._admit(scope, receive), send_with_headers)
        except HTTPException as error:
            status, is_upload = error.status_code, scope["path"].endswith(UPLOAD)  # Gradio shows an upload's as it is.
            refusal = (
                PlainTextResponse(error.detail, status) if is_upload else JSONResponse({"detail": error.detail}, status)
            )
            await refusal(scope, receive, send)
        except ClientDisconnect:
            pass
        return None

    async def _admit(self, scope: Scope, receive: Receive) -> Receive:
        path, reading = scope["path"].removeprefix(scope.get("root_path", "")), scope["method"] in ("GET", "HEAD")
        if path != EVENTS and not (self.has_extra and path.startswith(UPLOAD)):
            scope["query_string"] = b""  # Gradio's `deep_link` names a file to read.
        if reading and self._may_read(path):
            return receive
        if scope["method"] == "POST" and path == UPLOAD:
            if self.uploads.stored_bytes >= limits.STORED_MB * 10**6:
                raise HTTPException(507, limits.FULL)
            return self._metered(receive, limits.UPLOAD_MB * 10**6 + limits.REQUEST_BYTES, limits.TOO_LARGE, kept=True)
        if scope["method"] == "POST" and (call := CALL.fullmatch(path)):
            return await self._checked_call(scope, receive, PARAMETER_COUNTS.get(call["endpoint"], 0))
        if scope["method"] == "POST" and self.has_extra and EXTRA_CALL.fullmatch(path):
            return await self._checked_call(scope, receive)
        raise HTTPException(404, "This page has nothing at that address.")

    def _may_read(self, path: str) -> bool:
        if path.startswith(FILE):
            file = self.uploads.find(path.removeprefix(FILE), within=None if self.has_extra else self.uploads.maps)
            return file is not None and file.name.lower() != PHOTO_NAME
        return bool(path == EVENTS or READ.fullmatch(path) or (self.has_extra and EXTRA_READ.fullmatch(path)))

    def _metered(self, receive: Receive, limit: int, refusal: str, *, kept: bool = False) -> Receive:
        async def metered() -> Message:
            nonlocal limit
            message = await receive()
            size = len(message.get("body", b""))
            limit -= size
            self.uploads.stored_bytes += size * kept
            if limit < 0:
                raise HTTPException(413, refusal)
            return message

        return metered

    async def _checked_call(self, scope: Scope, receive: Receive, parameters: int = 0) -> Receive:
        refusal = f"The request is over the limit of {limits.REQUEST_BYTES:,} bytes. Send photos to {UPLOAD}."
        body = await Request(scope, self._metered(receive, limits.REQUEST_BYTES, refusal)).body()
        try:
            call = json.loads(body, object_hook=self._only_uploads)
            if isinstance(call, dict) and isinstance(call.get("data"), list):
                call["data"] += [None] * (parameters - len(call["data"]))  # Gradio insists on the optional ones.
            unread = [{"type": "http.request", "body": json.dumps(call, ensure_ascii=False).encode()}]
        except (ValueError, RecursionError):
            raise HTTPException(400, "Expected the request to be JSON.") from None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _only_uploads(self, item: dict[str, Any]) -> dict[str, Any] | None:
        """A file that was not uploaded here becomes null before Gradio can fetch it. The endpoint then says why."""
        if not item.keys() & {"path", "url"}:
            return item
        if (path := self.uploads.find(item.get("path"))) is None:
            return None
        name = item.get("orig_name")
        return {
            "path": str(path),
            "orig_name": name if isinstance(name, str) else None,
            "meta": {"_type": "gradio.FileData"},
        }
