"""Plans a million tasks and packs them into Slurm jobs, with `run --slurm --dry-run`."""

import json
from dataclasses import replace

from harness import Bench

STUDY = """
[sweep]
n = [256, 512, 1024, 2048]
sample = { count = 8065 }
beta = { from = 0.1, to = 1.0, step = 0.1 }

[stage]
A = { use = "disorder.goe", n = "@n", each = ["sample"] }
path = { use = "sk.localize", couplings = "@A", beta = "@beta", chains = 64 }
spins = { use = "sk.round", mean = "@path" }
observed = { use = "sk.observe", couplings = "@A", spins = "@spins" }
mean = { use = "table.summarize", table = "@observed", over = ["sample"] }
figure = { use = "plot.lines", table = "@mean", x = "beta", y = "energy", by = "n" }
"""

# Here every task is a root, so each has its parameters bound and its key looked up.
FLAT = """
[sweep]
x = { count = 1000 }
y = { count = 1000 }

[stage.sum]
use = "table.derive"
columns = { z = "@x + @y" }
"""


def measure(bench: Bench) -> None:
    site = bench.folder / "site.toml"
    site.write_text("")
    warm = bench.folder / "warm"
    warm.mkdir()
    bench.run(bench.quench(FLAT, "--set", "sweep.x={ count = 500 }", folder=warm))
    for what, study, folder in (("a chain of stages", STUDY, None), ("one stage", FLAT, None), ("one stage, half cached", FLAT, warm)):
        command = bench.quench(study, "--slurm", "--dry-run", "--json", "--site", str(site), folder=folder)
        # With no PATH there is no cluster to ask, and Slurm's default limits apply.
        (usage,) = bench.interleave(replace(command, env={"PATH": ""}))
        layout = json.loads(usage.output.splitlines()[0])
        tasks = sum(sum(job["tasks"]) for job in layout["jobs"])
        detail = f"{tasks:,} tasks in {len(layout['jobs'])} jobs, {usage.memory / 2**20:.0f} MiB"
        bench.report(f"seconds for {what}", usage.cpu, detail, at_most=60)
