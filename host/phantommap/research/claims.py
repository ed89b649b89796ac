"""The paper's claims, each put to a paired t-test over maps."""

from collections.abc import Callable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import ttest_rel

from phantommap.learn.names import DECOMPOSITIONS, FUZZY
from phantommap.research import experiments
from phantommap.research.published import ACTIVE_SIZES, BEST, COARSE_FUZZY_P, STRATEGIES
from phantommap.research.study import Study
from phantommap.research.tables import PUBLISHED, Table, grouped, mean
from phantommap.research.trials import COARSE_ARRAYS, Row

SIGNIFICANCE = 0.05

Filter = dict[str, Any]  # a column's value, or a tuple of values to average over


class Claim(NamedTuple):
    """That `measure` is lower for `first` than for each rival; or, if `denied`, that it is not."""

    text: str
    sources: tuple[Callable[[Study], Table], ...]
    measure: str
    first: Filter
    rivals: list[Filter]
    denied: bool = False
    published_p: float | None = None


def _method(sampling: Any, svm: Any) -> Filter:
    return {"sampling": sampling, "svm": svm}


def _claims() -> list[Claim]:
    dense, pooling, active = (experiments.dense,), (experiments.pooling,), (experiments.active,)
    coarse, timing = (experiments.coarse,), (experiments.timing,)
    grid, arrays = BEST[0], tuple(COARSE_ARRAYS)
    plain, fuzzy = DECOMPOSITIONS, tuple(FUZZY + name for name in DECOMPOSITIONS)
    queried = tuple(f"{name} {experiments.PAPER_ACTIVE.query}" for name in plain)
    strategies = tuple(f"ova {name}" for name in STRATEGIES)
    passive = [setup.names for setup in experiments.DENSE if not setup.active]
    sizes = [{"sampling": f"systematic {side}×{side}"} for side in experiments.POOL_SIDES]

    def others(name: str, sampling: Any) -> list[Filter]:
        return [_method(sampling, other) for other in plain if other != name]

    # fmt: off
    return [
        Claim("Pooling helps, random sites", dense, "E_A",
              _method("random 2×2", plain), [_method("random 1×1", plain)]),
        Claim("Pooling helps, sites on a grid", dense, "E_A",
              _method(grid, plain), [_method("systematic 1×1", plain)]),
        Claim("Pooling lowers E_F, on a grid", dense, "E_F",
              _method(grid, plain), [_method("systematic 1×1", plain)]),
        Claim("2×2 is the best pooling size", pooling, "E_A",
              {"sampling": grid}, [size for size in sizes if size["sampling"] != grid]),
        Claim("OVO is the best decomposition", dense, "E_A",
              _method(grid, "ovo"), others("ovo", grid)),
        Claim("OVA beats BT", dense, "E_A",
              _method(grid, "ova"), [_method(grid, "bt")]),
        Claim("OVO leaves less unclassified", dense, "unclassified",
              _method(grid, "ovo"), [_method(grid, "ova")]),
        Claim("Fuzzy beats plain, dense array", dense, "E_A",
              _method(grid, fuzzy), [_method(grid, plain)]),
        Claim("Fuzzy leaves less unclassified", dense, "unclassified",
              _method(grid, ("fuzzy-ova", "fuzzy-ovo")), [_method(grid, ("ova", "ovo"))]),
        Claim("Fuzzy OVO is the best passive SVM", dense, "E_A",
              _method(*BEST), [each for each in passive if each != _method(*BEST)]),
        Claim("Active learning beats a grid", dense, "E_A",
              _method(grid, queried), [_method(grid, plain)]),
        Claim("Diversity does not help", active, "E_A",
              {"svm": strategies[2:]}, [{"svm": strategies[:2]}], denied=True),
        Claim("80 initial, batches of 2 is best", active, "E_A",
              {"initial": 80, "batch": 2},
              [{"initial": i, "batch": b} for i, b in ACTIVE_SIZES if (i, b) != (80, 2)]),
        Claim("Margin prefers small batches", active, "E_A",
              {"svm": strategies[0], "batch": 2}, [{"svm": strategies[0], "batch": 20}]),
        Claim("Dense beats every coarse array", dense + coarse, "E_A",
              _method(*BEST), [setup.names for setup in experiments.COARSE]),
        Claim("OVO is best on coarse arrays", coarse, "E_A",
              _method(arrays, "ovo"), others("ovo", arrays)),
        Claim("Fuzzy does not help when coarse", coarse, "E_A",
              {"svm": fuzzy}, [{"svm": plain}], denied=True, published_p=COARSE_FUZZY_P),
        Claim("A 2% shift raises the error", (experiments.shift,), "E_A",
              {"shift": 0}, [{"shift": 2}]),
        Claim("Pooling slows training", timing, "train_ms",
              _method("systematic 1×1", plain), [_method(grid, plain)]),
        Claim("DAG classifies faster than OVO", timing, "classify_ms",
              _method(grid, "dag"), [_method(grid, "ovo")]),
        Claim("Active learning slows training", timing, "train_ms",
              _method(grid, plain), [_method(grid, queried)]),
    ]
    # fmt: on


def claims(study: Study) -> Table:
    wanted = _claims()
    sources = dict.fromkeys(source for claim in wanted for source in claim.sources)
    per_map = {source: source(study).per_map for source in sources}
    rows = [judge(c, [row for source in c.sources for row in per_map[source]]) for c in wanted]
    note = "Each claim compares a first figure with its strongest rival."
    values = ("first", "rival", "p", "verdict")
    return Table("Paired t-tests", ("claim",), values, rows, note=note)


def judge(claim: Claim, rows: list[Row]) -> Row:
    first = _by_map(rows, claim.first, claim.measure)
    candidates = [(_by_map(rows, each, claim.measure), each) for each in claim.rivals]
    rival, rival_filter = min((c for c in candidates if c[0]), key=lambda c: fmean(c[0].values()))
    ours, theirs = np.array([(first[name], rival[name]) for name in first]).T
    p = float(ttest_rel(ours, theirs).pvalue) if np.ptp(ours - theirs) > 0 else 1.0
    lower = p < SIGNIFICANCE and ours.mean() < theirs.mean()
    if claim.denied:
        verdict = "contradicted" if lower else "confirmed"
    else:
        verdict = "confirmed" if lower else "contradicted" if p < SIGNIFICANCE else "not shown"
    return {
        "claim": claim.text,
        "measure": claim.measure,
        "first": float(ours.mean()),
        "rival": float(theirs.mean()),
        "p": p,
        "p" + PUBLISHED: claim.published_p,
        "verdict": verdict,
        "strongest_rival": " ".join(f"{k}={v}" for k, v in rival_filter.items()),
        "baseline": mean(rows, "baseline"),
        "maps": len(first),
    }


def _by_map(rows: list[Row], wanted: Filter, measure: str) -> dict[Any, float]:
    for column, values in wanted.items():
        allowed = values if isinstance(values, tuple) else (values,)
        rows = [row for row in rows if row[column] in allowed]
    groups = grouped(rows, ["map"])
    return {name: fmean(row[measure] for row in group) for name, group in groups.items()}
