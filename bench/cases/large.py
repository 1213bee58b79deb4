"""The peak memory of a whole run of sk.localize, with 256 chains in float32."""

from harness import Bench
from sk_study import sampling


def measure(bench: Bench) -> None:
    short, long = (bench.run(bench.quench(sampling("sk.localize", 128, 256, steps=steps))) for steps in (200, 2000))
    detail = f"{long.memory / 1e6:.0f} MB against {short.memory / 1e6:.0f} MB"
    bench.report("n = 128: memory of 2000 steps over that of 200", long.memory / short.memory, detail)
    usage = bench.run(bench.quench(sampling("sk.localize", 16384, 256, steps=1)))
    bench.report("n = 16384, one step: GB", usage.memory / 1e9, f"{usage.cpu:.1f} s of CPU", at_most=2.5)
