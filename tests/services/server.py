"""The HTTP side of the stand-ins, and the faults that any of them can be given."""

import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit

PAGE = b"<!DOCTYPE html>\n<html><head><title>Maintenance</title></head><body>Back soon</body></html>\n"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    """With the fields of a form."""
    headers: dict
    body: bytes
    fault: str | None = None
    at: float = field(default_factory=time.monotonic)


@dataclass
class Reply:
    body: bytes | dict | list
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Fault:
    kind: str
    times: float
    only: str
    retry_after: str


class Service:
    def __init__(self, world):
        self.world = world
        self.url = ""
        self.requests = []
        self._faults = []

    def fail(self, kind, times=math.inf, only="", retry_after="0"):
        """Answer badly `times` times, where the path or the parameters contain `only`.

        The kinds: `outage` (503), `dropped` (no reply), `silent`, `429`, `404`, `cut` (half of the
        promised bytes), `html` (a page with status 200), `null` (one variable is empty) and `wrong`
        (the reply is for another time).
        """
        self._faults.append(Fault(kind, times, only, retry_after))

    def recover(self):
        self._faults.clear()

    def asked(self, text=""):
        return [request for request in self.requests if text in f"{request.path} {request.query}"]

    def answer(self, request):
        raise NotImplementedError

    def reply_to(self, request):
        self.requests.append(request)
        about = f"{request.path} {request.query}"
        if fault := next((f for f in self._faults if f.times > 0 and f.only in about), None):
            fault.times -= 1
            request.fault = fault.kind
        match request.fault:
            case "outage":
                return Reply(PAGE, 503)
            case "429":
                return Reply({"title": "rate limit exceeded"}, 429, {"Retry-After": fault.retry_after})
            case "404":
                return Reply(PAGE, 404)
            case "html":
                return Reply(PAGE)
            case "dropped":
                return None
            case "silent":
                return time.sleep(3)
        reply = self.answer(request)
        return reply if isinstance(reply, Reply) else Reply(reply)


def ranged(request, content):
    """A file, or its end if that is what the request asks for."""
    if start := int(request.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-")):
        if start >= len(content):
            return Reply(b"", 416)
        return Reply(
            content[start:], 206, {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        )
    return Reply(content, headers={"Accept-Ranges": "bytes"})


def handler_for(services):
    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            address = urlsplit(self.path)
            name, _, path = unquote(address.path).lstrip("/").partition("/")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            form = body.decode() if "form" in self.headers.get("Content-Type", "") else ""
            query = dict(parse_qsl(f"{address.query}&{form}"))
            request = Request(self.command, path, query, self.headers, body)
            if (reply := services[name].reply_to(request)) is None:
                return
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send_response(reply.status)
            for header, value in {"Content-Length": len(content), **reply.headers}.items():
                self.send_header(header, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(content[: len(content) // 2] if request.fault == "cut" else content)

        do_GET = do_POST = do_DELETE = serve

        def log_message(self, *_):
            pass

    return Handler
