"""The simulated terabyte sort beside the paper's. With --fit, tune the model afresh first."""

import statistics
import sys
import time
from dataclasses import replace

from mrteach.models import Cluster
from mrteach.models.sort_benchmark import PAPER, RUNS, SORT, mean_seconds

UNSEEN_SEEDS = range(100, 120)


def fit() -> Cluster:
    """Tune two numbers to the runs with and without backups. The run with kills is not used."""
    from scipy.optimize import least_squares

    def with_(numbers: list[float]) -> Cluster:
        reduce_seconds, slowdown = map(float, numbers)
        return replace(SORT, reduce_seconds=reduce_seconds, slowdown=slowdown)

    def misses(numbers: list[float]) -> list[float]:
        return [mean_seconds(with_(numbers), run) - PAPER[run] for run in ("normal", "no backups")]

    return with_(least_squares(misses, [150, 5], diff_step=0.05, xtol=1e-3, max_nfev=6).x)


cluster = fit() if "--fit" in sys.argv else SORT
print(f"reduce_seconds={cluster.reduce_seconds:.1f}, slowdown={cluster.slowdown:.2f}\n")
print("| Run | Paper, s | Simulated, s (mean and range of 20 seeds) | Time to simulate, s |")
print("|---|---|---|---|")
for name, keywords in RUNS.items():
    began = time.perf_counter()
    seconds = [cluster.simulate(seed=seed, **keywords).seconds for seed in UNSEEN_SEEDS]
    each = (time.perf_counter() - began) / len(seconds)
    simulated = f"{statistics.fmean(seconds):,.0f} ({min(seconds):,.0f} to {max(seconds):,.0f})"
    print(f"| {name} | {PAPER[name]:,} | {simulated} | {each:.2f} |")
