"""The localization samplers against the paper's form in numpy, with 256 chains on one core."""

from harness import Bench
from sk_study import BETA, PAPER, sampling


def measure(bench: Bench) -> None:
    for n, target in ((1024, 1.6), (4096, 1.3)):
        peer, paper, graded = bench.interleave(
            bench.python("peers/localize.py", n, 256, BETA, *PAPER.values()),
            bench.quench(sampling("sk.localize", n, 256, **PAPER)),
            bench.quench(sampling("sk.localize_graded", n, 256)),
            rounds=1 if n > 1024 else None,  # minutes each
        )
        for use, ours, least in (("sk.localize", paper, target), ("sk.localize_graded", graded, 25)):
            detail = f"{ours.cpu:.2f} s against {peer.cpu:.2f} s"
            bench.report(f"{use}, n = {n}: times as fast as numpy", peer.cpu / ours.cpu, detail, at_least=least)
