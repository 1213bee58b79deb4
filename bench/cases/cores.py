"""One task of sk.localize on two cores against one, in elapsed time. It needs an idle machine."""

from harness import Bench
from sk_study import PAPER, sampling


def measure(bench: Bench) -> None:
    for n, chains, steps in ((1024, 256, 125), (4096, 32, 60)):
        study = sampling("sk.localize", n, chains, **PAPER | {"steps": steps})
        one, two = bench.interleave(bench.quench(study, jobs=1), bench.quench(study, jobs=2))
        detail = f"{two.wall:.2f} s against {one.wall:.2f} s"
        bench.report(f"n = {n}, {chains} chains: times as fast on two cores", one.wall / two.wall, detail, at_least=1.8)
