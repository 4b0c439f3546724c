"""Runs every benchmark in measures/, or those named, and prints each result beside its target."""

import argparse
import asyncio
import importlib
import os
import pkgutil
import platform
import tempfile
from pathlib import Path

from tests.benchmarks import measures
from tests.benchmarks.lab import Lab
from tests.benchmarks.results import HEADING

MAX_SECONDS = 1_800


def registry():
    names = [module.name for module in pkgutil.iter_modules(measures.__path__)]
    return {name: importlib.import_module(f"{measures.__name__}.{name}") for name in names}


async def run(benchmarks):
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.machine()}")
    print(f"Load average before: {load_average()}\n\n{HEADING}", flush=True)
    with tempfile.TemporaryDirectory(prefix="loadpath-bench-") as folder:
        lab = Lab(Path(folder))
        for benchmark in benchmarks:
            async with asyncio.timeout(MAX_SECONDS):
                for row in await benchmark.run(lab):
                    print(row, flush=True)
    print(f"\nLoad average after: {load_average()}")


def load_average():
    return " ".join(f"{load:.2f}" for load in os.getloadavg())


def main():
    known = registry()
    parser = argparse.ArgumentParser(
        prog="python -m tests.benchmarks",
        description=__doc__,
        epilog="\n".join(f"  {name:<10} {module.__doc__}" for name, module in known.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    names = parser.parse_args().names or list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]}; choose from {', '.join(known)}")
    asyncio.run(run([known[name] for name in names]))


if __name__ == "__main__":
    main()
