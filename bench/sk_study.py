"""The study that the benchmarks of the SK samplers share."""

BETA = 0.45
# delta, steps, k_amp, k_ngd and eta, in the order that peers/localize.py takes them.
PAPER = {"delta": 0.02, "steps": 250, "k_amp": 5, "k_ngd": 2, "eta": 0.5}


def sampling(use: str, n: int, chains: int, **parameters: float) -> str:
    """A GOE matrix, a sampler, and its rounding to spins."""
    settings = "\n".join(f"{key} = {value}" for key, value in parameters.items())
    return f"""
title = "Benchmark of {use}"
[stage.A]
use = "disorder.goe"
n = {n}
[stage.path]
use = "{use}"
couplings = "@A"
beta = {BETA}
chains = {chains}
{settings}
[stage.spins]
use = "sk.round"
mean = "@path"
"""
