import time
from email.utils import formatdate

import pytest

from pm25cli.domain.settings.fetch import FetchSettings
from pm25cli.sources.http import Deadline, OutOfTimeError, Service, ServiceDownError, ServiceError
from tests.services.server import Reply, ranged

SETTINGS = FetchSettings(retry_pause_seconds=0)


@pytest.fixture
def echo(world):
    """A service that answers "ok", and a way to make clients of it."""
    server = world(days=1)[1].uci
    server.answer = lambda request: b"ok"
    return server, lambda seconds=None, **options: Service(
        "It", server.url, SETTINGS, Deadline(seconds), **options
    )


@pytest.mark.parametrize("fault", ["outage", "dropped", "429", "cut"])
def test_a_passing_fault_is_retried(echo, fault):
    server, client = echo
    server.fail(fault, times=2)
    assert client().content("x") == b"ok"


def test_retries_are_bounded(echo):
    server, client = echo
    server.fail("outage")
    with pytest.raises(ServiceError, match="503"):
        client().content("x")
    assert len(server.requests) == SETTINGS.tries


def test_retry_after_is_waited_for(echo):
    server, client = echo
    server.fail("429", times=1, retry_after="1")
    client().content("x")
    assert server.requests[1].at - server.requests[0].at >= 1


@pytest.mark.parametrize("asked", ["7200", formatdate(time.time() + 7200, usegmt=True)], ids=["span", "date"])
def test_a_long_retry_after_is_left_to_the_next_fetch(echo, asked):
    server, client = echo
    server.fail("429", retry_after=asked)
    with pytest.raises(OutOfTimeError, match="no more requests"):
        client().content("x")
    assert len(server.requests) == 1


def test_requests_past_a_rate_limit_are_not_sent(echo):
    server, client = echo
    service = client(limits={3600: 10})
    service.content("x", weight=6)
    service.content("x", weight=4)
    with pytest.raises(OutOfTimeError):
        service.content("x")
    assert len(server.requests) == 2


def test_a_silent_service_ends_at_the_deadline(echo):
    server, client = echo
    server.fail("silent")
    with pytest.raises(OutOfTimeError):
        client(0.2).content("x")


def test_an_outage_is_not_asked_about_every_item(echo):
    server, client = echo
    server.fail("outage")
    service = client()
    outcomes = [outcome for _, outcome in service.each(range(500), lambda n: service.content(str(n)), "")]
    assert isinstance(outcomes[-1], ServiceDownError)
    assert len(server.requests) < 50


def test_a_download_goes_on_where_it_broke(echo, tmp_path):
    server, client = echo
    content = bytes(range(256)) * 40
    server.answer = lambda request: ranged(request, content)
    server.fail("cut", times=3)
    with pytest.raises(ServiceError):
        client().download("x", tmp_path / "part", len(content))
    client().download("x", tmp_path / "part", len(content))
    assert (tmp_path / "part").read_bytes() == content
    assert server.requests[-1].headers["Range"] == "bytes=8960-"


def test_a_download_starts_again_where_ranges_are_ignored(echo, tmp_path):
    (tmp_path / "part").write_bytes(b"o")
    echo[1]().download("x", tmp_path / "part")
    assert (tmp_path / "part").read_bytes() == b"ok"


def test_a_key_does_not_follow_a_redirect_to_another_server(echo, world):
    server, client = echo
    other = world(days=1)[1].uci
    other.answer = lambda request: b"there"
    server.answer = lambda request: Reply(b"", 302, {"Location": f"{other.url}/x"})
    assert client(headers={"X-API-Key": "k3y"}, secret="k3y").content("x") == b"there"
    assert server.requests[0].headers["X-API-Key"] == "k3y"
    assert "X-API-Key" not in other.requests[0].headers


def test_a_key_that_a_service_echoes_is_cut_from_the_error(echo):
    server, client = echo
    server.answer = lambda request: Reply({"reason": f"bad {request.query}"}, 400)
    with pytest.raises(ServiceError, match=r"bad \{'apikey': '\*\*\*'\}"):
        client(secret="s3cret").content("x", params={"apikey": "s3cret"})
