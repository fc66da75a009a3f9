"""The short form of benchmarks/mishaps.py."""

import pytest

mishaps = pytest.importorskip("tests.operations.mishaps", reason="it needs Unix's signals and limits")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("mishaps")
    return mishaps.Service(scratch / "workspace", scratch, "climatology", days=20)


def test_the_next_run_recovers_from_kills_and_a_full_disk(service):
    killed = 0
    for name in ("import", "features", "train", "forecast"):
        seconds = service.seconds(name)
        for share in (0.4, 0.8):
            service.prepare(name)
            killed += service.start(name).end(kill_after=share * seconds)[0] == -9
            service.check()
    assert killed
    for name, room in (("import", 2000), ("train", 0), ("run", 30_000)):
        service.prepare(name)
        assert service.starve(name, largest_file=room)
        service.check()
    service.recover()


def test_two_runs_at_once_issue_one_forecast(service):
    service.race()
