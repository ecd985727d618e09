"""The terabyte sort of Dean and Ghemawat, "MapReduce" (OSDI 2004), sections 5.3 to 5.5."""

from statistics import fmean

from mrteach.models.cluster import Cluster

#: Seconds, as the paper reports them.
PAPER = {"normal": 891, "no backups": 1283, "200 killed": 933}

#: What each of the paper's runs is, as keywords of ``Cluster.simulate``. The paper says only
#: that the workers were killed "several minutes" in; four minutes is our assumption.
RUNS: dict[str, dict[str, int]] = {
    "normal": {},
    "no backups": {"backups": False},
    "200 killed": {"kill": 200, "kill_at": 240},
}

#: The counts are the paper's. ``reduce_seconds`` and ``slowdown`` were fitted by
#: benchmarks/sort_simulation.py. The rest are assumptions: a minute to start, maps done in 200 s,
#: and a handful of reducers that straggle.
SORT = Cluster(
    workers=1746,
    maps=15_000,
    reducers=4000,
    startup_seconds=60,
    map_seconds=13,
    spread=0.1,
    straggling=0.005,
    reduce_seconds=154.6,
    slowdown=4.51,
)

FIT_SEEDS = range(8)


def mean_seconds(cluster: Cluster, run: str, seeds: range = FIT_SEEDS) -> float:
    return fmean(cluster.simulate(seed=seed, **RUNS[run]).seconds for seed in seeds)  # type: ignore[arg-type]
