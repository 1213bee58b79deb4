"""A 200 x 200 phase diagram through the engine, from a cold cache to its figure."""

from harness import Bench

STUDY = """
title = "Phase diagram"

[sweep]
deltap = { from = 0.0025, to = 0.5, count = 200 }
inverse = { from = 0.01, to = 2, count = 200 }

[stage.phases]
use = "replica.symmetric"
p = 4
delta2 = "1 / @inverse"
deltap = "@deltap"

[stage.figure]
use = "plot.heatmap"
table = "@phases"
x = "deltap"
y = "inverse"
z = "phase"
"""


def measure(bench: Bench) -> None:
    [usage] = bench.interleave(bench.quench(STUDY))
    bench.report("seconds for 40,000 tasks and the figure, one core", usage.wall, f"{usage.cpu:.2f} s of CPU", at_most=10)
