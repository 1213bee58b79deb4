"""The peak memory of a whole run at n = 16384 in float32."""

from harness import Bench
from sk_study import sampling


def measure(bench: Bench) -> None:
    # The memory does not depend on the number of steps.
    usage = bench.run(bench.quench(sampling("sk.localize", 16384, 256, steps=1)))
    bench.report("sk.localize, 256 chains: GB", usage.memory / 1e9, f"{usage.cpu:.1f} s of CPU for one step", at_most=2.5)
