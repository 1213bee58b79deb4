"""The memory and disk of a sweep over 200 matrices at n = 4096, under --memory 2GiB."""

import tempfile
from pathlib import Path

from harness import Bench

STUDY = """
sweep.sample = { count = 200 }
stage.A = { use = "disorder.goe", n = 4096, each = ["sample"] }
stage.path = { use = "sk.localize", couplings = "@A", beta = 0.45, chains = 2, steps = 2 }
stage.spins = { use = "sk.round", mean = "@path" }
stage.observed = { use = "sk.observe", couplings = "@A", spins = "@spins" }
stage.mean = { use = "table.summarize", table = "@observed", over = ["sample"] }
"""


def measure(bench: Bench) -> None:
    folder = Path(tempfile.mkdtemp(dir=bench.folder))
    usage = bench.run(bench.quench(STUDY, "--memory=2GiB", jobs=2, folder=folder))
    disk = sum(path.stat().st_size for path in (folder / "cache").rglob("*"))
    bench.report("peak memory: GiB", usage.memory / 2**30, f"{usage.cpu:.0f} s; the cache has {disk / 2**20:.0f} MiB", at_most=2)
