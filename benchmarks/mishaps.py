"""`kill -9` at random moments, a full disk and two runs at once: after each, `pm25 run` must simply work.

    python -m benchmarks.mishaps [--kills 100] [--model gbm] [--only train] [--small-disk DIR]

The data is simulated and nothing is fetched. Without `--small-disk`, a limit on the size of files stands in
for a full disk. With it, the workspace is made in DIR, which must be a file system of at most 100 MB, such as
a tmpfs, and is really filled.
"""

import argparse
import os
import random
import shutil
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.operations.mishaps import Service

LARGEST_DISK = 100 * 2**20
ROOM_IN_BYTES = (0, 5_000, 20_000, 60_000, 150_000)


def kill(service: Service, names: list[str], count: int) -> None:
    seconds, luck, killed = {name: service.seconds(name) for name in names}, random.Random(0), Counter()
    while killed.total() < count:
        name = min(names, key=killed.__getitem__)
        killed[name] += service.kill(name, luck.uniform(0, seconds[name]))
    print(f"Recovered from {killed.total()} kills: {dict(killed)}", flush=True)


def starve(service: Service, names: list[str], disk: Path | None) -> None:
    stopped = 0
    for name in names:
        for room in ROOM_IN_BYTES:
            service.prepare(name)
            if disk:
                filler = disk / "filler"
                with suppress(OSError):
                    filler.write_bytes(bytes(shutil.disk_usage(disk).free - room))
                stopped += service.starve(name)
                filler.unlink()
            else:
                stopped += service.starve(name, largest_file=room)
            service.check()
            service.recover()
    tried = len(names) * len(ROOM_IN_BYTES)
    print(f"Recovered from {tried} commands on a full disk, of which {stopped} ran out of room", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--model", default="gbm")
    parser.add_argument("--only", choices=Service.COMMANDS, help="kill this command, and do nothing else")
    parser.add_argument("--small-disk", type=Path)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > LARGEST_DISK:
        parser.error("--small-disk is larger than 100 MB, so it will not be filled")
    os.environ.pop("PM25_WEBHOOK_URL", None)
    names = [options.only] if options.only else list(Service.COMMANDS)
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory(dir=options.small_disk) as home,
    ):
        service = Service(Path(home, "workspace"), scratch, options.model)
        if not options.only:
            starve(service, names, options.small_disk and Path(home))
            codes = Counter(tuple(service.race()) for _ in range(5))
            print(f"Two runs at once ended with {dict(codes)}, and issued one forecast each time", flush=True)
        kill(service, names, options.kills)


if __name__ == "__main__":
    main()
