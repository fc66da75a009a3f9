"""The one way to a service: timeouts, retries, rate limits, a deadline, and no key in any message."""

import io
import json
import math
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, quote_plus, urlsplit

import requests
import urllib3

from pm25cli.domain.errors import Pm25Error
from pm25cli.domain.progress import Advance, progress
from pm25cli.domain.settings.fetch import FetchSettings

RETRIED = (408, 429, 500, 502, 503, 504)
CONNECT_SECONDS = 10
LONGEST_WAIT_SECONDS = 300
FAILURES_OF_AN_OUTAGE = 8
LARGEST_REPLY_BYTES = 256 * 2**20
LARGEST_DOWNLOAD_BYTES = 20 * 2**30


class ServiceError(Pm25Error):
    """One request failed; the next may not."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ServiceDownError(ServiceError):
    """There is no use in asking this service anything else for now."""


class OutOfTimeError(ServiceDownError):
    """The deadline or a quota ended the work, and the next fetch will go on with it."""


class Deadline:
    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()

    def wait(self, seconds: float = 0) -> None:
        if seconds >= self.remaining:
            raise OutOfTimeError("The deadline came first.")
        time.sleep(max(seconds, 0))


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """A redirect to another host must not take a key along."""
        super().rebuild_auth(prepared_request, response)
        if self.should_strip_auth(response.url, prepared_request.url or ""):
            for header in ("X-API-Key", "PRIVATE-TOKEN"):
                prepared_request.headers.pop(header, None)


class Service:
    """`limits` gives the weight allowed in each span of seconds. `secret` is cut from all that is said."""

    def __init__(
        self,
        name: str,
        url: str,
        settings: FetchSettings,
        deadline: Deadline,
        *,
        headers: Mapping[str, str] | None = None,
        secret: str | None = None,
        limits: Mapping[int, float] | None = None,
        connections: int | None = None,
        verify: bool | str = True,
    ) -> None:
        if secret and not (secret.isascii() and secret.isprintable()):
            raise Pm25Error(f"The key for {name} has a character that no key has. Copy it again.")
        self.name, self.url, self.settings, self.deadline = name, url, settings, deadline
        self.connections = min(connections or settings.connections, settings.connections)
        self._secret, self._limits, self._verify = secret, limits or {}, verify
        self._session = _Session()
        self._session.headers.update({"User-Agent": "pm25cli", **(headers or {})})
        self._lock = threading.Lock()
        self._spent: list[tuple[float, float]] = []
        self._not_before, self._failures = 0.0, 0
        self._down: ServiceDownError | None = None

    def redacted(self, text: object) -> str:
        said = str(text)
        if self._secret:
            for form in (self._secret, quote(self._secret), quote_plus(self._secret)):
                said = said.replace(form, "***")
        return " ".join("".join(c if c.isprintable() else " " for c in said).split())[:500]

    def send(self, method: str, url: str, weight: float = 1, **options: Any) -> requests.Response:
        """A whole reply, with any status that is not worth another try."""
        body = io.BytesIO()
        response = self._exchange(method, url, body, LARGEST_REPLY_BYTES, weight, lambda _: None, options)
        response._content = body.getvalue()
        return response

    def content(self, path: str, method: str = "GET", **options: Any) -> bytes:
        response = self.send(method, path, **options)
        self._require_success(response, response.content, sent_key=bool(self._secret))
        return response.content

    def json(self, path: str, method: str = "GET", **options: Any) -> Any:
        content = self.content(path, method, **options)
        try:
            return json.loads(content)
        except ValueError:
            kind = "a web page" if content.lstrip().startswith(b"<") else "something cut short or garbled"
            raise ServiceError(f"{self.name} sent {kind} instead of data.") from None

    def download(self, url: str, part: Path, size: int | None = None) -> None:
        """Add to `part` what it still lacks, so that a broken download goes on in the next fetch."""
        part.parent.mkdir(parents=True, exist_ok=True)
        with part.open("a+b") as file, progress(f"Downloading from {self.name}", size or 0) as advance:
            if size is None or file.tell() != size:
                options = {"headers": {"Accept-Encoding": "identity"}}
                response = self._exchange("GET", url, file, LARGEST_DOWNLOAD_BYTES, 1, advance, options)
                self._require_success(response, b"", sent_key=False)
        if size is not None and (got := part.stat().st_size) != size:
            part.unlink()
            raise ServiceError(f"{self.name} sent {got:,} bytes of a file of {size:,}.")

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Turn the errors of picking a reply apart into a failure of that one request."""
        try:
            yield
        except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as error:
            problem = self.redacted(f"{type(error).__name__}: {error}")[:150]
            raise ServiceError(f"{self.name} sent a reply of an unknown form ({problem}).") from None

    def each[Item, Result](
        self, items: Sequence[Item], work: Callable[[Item], Result], description: str
    ) -> Iterator[tuple[Item, Result | Pm25Error]]:
        """Each item's result or failure, in order, a few at a time. An outage is the last one yielded."""

        def attempt(item: Item) -> Result | Pm25Error:
            try:
                return work(item)
            except Pm25Error as error:
                return error

        waiting = iter(items)
        with ThreadPoolExecutor(self.connections) as pool, progress(description, len(items)) as advance:
            running = deque((item, pool.submit(attempt, item)) for item in islice(waiting, self.connections))
            ending = None
            while running:
                item, future = running.popleft()
                if isinstance(outcome := future.result(), ServiceDownError):
                    ending = ending or (item, outcome)
                    continue
                if not ending:
                    running.extend((item, pool.submit(attempt, item)) for item in islice(waiting, 1))
                yield item, outcome
                advance(1)
        if ending:
            yield ending

    def _exchange(
        self,
        method: str,
        url: str,
        body: IO[bytes],
        largest: int,
        weight: float,
        advance: Advance,
        options: dict[str, Any],
    ) -> requests.Response:
        url = url if "://" in url else f"{self.url}/{url}"
        for attempt in range(self.settings.tries):
            self._take_turn(weight)
            pause, status, unreachable = self.settings.retry_pause_seconds * 2**attempt, None, False
            response = None
            try:
                with self._open(method, url, body.tell(), options) as response:
                    status = response.status_code
                    if status not in RETRIED and status != 416:
                        self._receive(response, body, largest, advance)
                        self._failures = 0
                        self._hold(_quota_reset(response))
                        return response
                    if status == 416:
                        body.truncate(body.seek(0))
                    problem = f"answered {status} {_reason(response.raw.read(2000, True))}"
                    asked = _retry_after(response) or _quota_reset(response)
                    self._hold(asked or (pause if status == 429 else 0))
            except requests.exceptions.SSLError:
                raise self._give_up(
                    "has a certificate that cannot be verified (see docs/data-sources.md)"
                ) from None
            except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
                self.deadline.wait()
                unreachable = response is None and _never_connected(error)
                problem = "cannot be reached" if unreachable else "broke off or fell silent"
            if attempt + 1 < self.settings.tries:
                if pause >= self.deadline.remaining:
                    break
                self.deadline.wait(pause)
        self._failures += 1
        if unreachable or status == 429 or self._failures >= FAILURES_OF_AN_OUTAGE:
            raise self._give_up(problem, status)
        raise ServiceError(self.redacted(f"{self.name} {problem}".strip(" .") + "."), status)

    def _open(self, method: str, url: str, offset: int, options: dict[str, Any]) -> requests.Response:
        headers = dict(options.get("headers") or {})
        if offset and headers.get("Accept-Encoding") == "identity":
            headers["Range"] = f"bytes={offset}-"
        patience = max(0.1, min(self.settings.timeout_seconds, self.deadline.remaining))
        timeout = (min(CONNECT_SECONDS, patience), patience)
        fixed: dict[str, Any] = {
            "headers": headers,
            "timeout": timeout,
            "stream": True,
            "verify": self._verify,
        }
        return self._session.request(method, url, **options | fixed)

    def _receive(self, response: requests.Response, body: IO[bytes], largest: int, advance: Advance) -> None:
        if not response.ok and not isinstance(body, io.BytesIO):
            return
        resumed = response.headers.get("Content-Range", "").startswith(f"bytes {body.tell()}-")
        if response.status_code != 206 or not resumed:
            body.truncate(body.seek(0))
        # `read1` returns whatever has arrived, so a trickle cannot outlast the deadline.
        while chunk := response.raw.read1(2**18, decode_content=True):
            body.write(chunk)
            advance(len(chunk))
            self.deadline.wait()
            if body.tell() > largest:
                raise ServiceError(f"{self.name} sent more than {largest >> 20:,} MB in one reply.")

    def _require_success(self, response: requests.Response, content: bytes, sent_key: bool) -> None:
        problem = f"answered {response.status_code} {_reason(content)}".strip(" .")
        if response.status_code in (401, 403) and sent_key:
            raise self._give_up(f"{problem}. It refuses the key", response.status_code)
        if not response.ok:
            raise ServiceError(self.redacted(f"{self.name} {problem}."), response.status_code)

    def _give_up(self, problem: str, status: int | None = None) -> ServiceDownError:
        host = urlsplit(self.url).netloc.rpartition("@")[2]
        self._down = ServiceDownError(self.redacted(f"{self.name} ({host}) {problem.strip(' .')}."), status)
        return self._down

    def _hold(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _take_turn(self, weight: float) -> None:
        with self._lock:
            if self._down:
                raise self._down
            now, start = time.monotonic(), self._not_before
            for span, allowed in self._limits.items():
                total = weight
                for at, spent in reversed(self._spent):
                    total += spent
                    if total > allowed or at + span < now:
                        start = max(start, at + span)
                        break
            if start - now > max(0, min(LONGEST_WAIT_SECONDS, self.deadline.remaining)):
                raise OutOfTimeError(f"{self.name} takes no more requests for {start - now:.0f} seconds.")
            self.deadline.wait(start - now)
            self._spent.append((time.monotonic(), weight))


def _never_connected(error: Exception) -> bool:
    """Refused, unknown or misspelt, as against a connection that was made and then lost."""
    cause = error.args[0] if error.args else None
    return isinstance(cause, urllib3.exceptions.MaxRetryError) or isinstance(error, ValueError)


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0


def _quota_reset(response: requests.Response) -> float:
    reset = response.headers.get("X-RateLimit-Reset", "")
    spent = response.headers.get("X-RateLimit-Remaining") == "0"
    return float(reset) if spent and re.fullmatch(r"\d{1,5}", reset) else 0


def _reason(content: bytes) -> str:
    """What a JSON error body says."""
    try:
        reply = json.loads(content)
        return " ".join(str(reply[key]) for key in ("reason", "title", "detail", "message") if key in reply)
    except ValueError, TypeError:
        return ""
