"""Measures quench beside its peers, and prints ratios.

A benchmark is one file in cases/, with a docstring and a function
`measure(bench: Bench) -> None`. See cases/localize.py, and harness.py for Bench.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Bench


def main() -> int:
    names = sorted(path.stem for path in (ROOT / "bench/cases").glob("*.py"))
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(names)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each command, of which the best counts (default 3)")
    parser.add_argument("--list", action="store_true", help="describe the benchmarks")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    cases = {name: importlib.import_module(f"cases.{name}") for name in arguments.names or names}
    summaries = {name: f"{name}: {(case.__doc__ or '').splitlines()[0]}" for name, case in cases.items()}
    if arguments.list:
        print(*summaries.values(), sep="\n")
        return 0

    status = 0
    with tempfile.TemporaryDirectory(prefix="quench-bench-") as folder:
        bench = Bench(Path(folder), arguments.rounds)
        print(bench.run(bench.python("peers/blas.py")).output, end="")
        for name, case in cases.items():
            print(f"\n{summaries[name]}", flush=True)
            try:
                case.measure(bench)
            except subprocess.CalledProcessError as failure:
                print(f"{failure}\n{failure.stderr}", file=sys.stderr)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
