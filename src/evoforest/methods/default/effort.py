"""What each effort spends: its portfolio, its breeding, its race, and the pace of its learners."""

from typing import NamedTuple

from evoforest.evolution.settings import SearchSettings
from evoforest.learners.base import Pace
from evoforest.methods.default.candidates import Entry
from evoforest.tables.dataset import Dataset

PORTFOLIO = (
    Entry("forest", ("sqrt", 1)),
    Entry("logistic", (0.1, 0)),
    Entry("cox", (10.0, False)),
    Entry("boosting", (6, "symmetric", 0.8, 2, 0.3)),
    Entry("network", (48, 3, 0.02, 0.3, 0.15, 3.0, "adam", 0.2, "relu")),
    Entry("level pairs", (0.2,)),
    Entry("discriminant", (0.2, 1)),
    Entry("extra trees", (0.35, 1)),
    Entry("boosting", (2, "symmetric", 0.5, 8, 3.0)),
    Entry("kernel", (0.003, 2.0, 2, 0.7)),
    Entry("additive", (3.0, 0)),
    Entry("cox", (3.0, True)),
    Entry("timed trees", (0.35, 5)),
    Entry("timed trees", (0.6, 10)),
    Entry("timed trees", (0.2, 3)),
    Entry("boosting", (7, "symmetric", 0.8, 64, 0.3)),
    Entry("network", (48, 2, 0.012, 0.3, 0.3, 0.3, "muon", 0.0, "relu")),
    Entry("boosting", (6, "symmetric", 0.3, 64, 10.0)),
    Entry("forest", (0.7, 1)),
    Entry("kernel", (1.0, 1.0, 1, 0.0)),
    Entry("logistic", (10.0, 0)),
    Entry("discriminant", (1.0, 15)),
    Entry("network", (48, 2, 0.012, 0.3, 0.3, 0.3, "muon", 0.0, "abs")),
    Entry("logistic", (0.1, 0), subclasses=3),
)
"""The first generation. The plain forest leads, since any time limit leaves room for it."""

_FURTHER = (
    Entry("network", (96, 3, 0.008, 0.1, 0.15, 1.0, "muon", 0.1, "relu")),
    Entry("boosting", (3, "free", 0.8, 64, 0.3)),
    Entry("network", (64, 2, 0.03, 0.3, 0.3, 1.0, "adam", 0.0, "relu")),
    Entry("boosting", (1, "symmetric", 0.3, 16, 3.0)),
    Entry("extra trees", (0.7, 2)),
    Entry("kernel", (0.03, 0.5, 1, 0.0)),
    Entry("network", (64, 2, 0.012, 0.1, 0.15, 1.0, "muon", 0.35, "relu")),
    Entry("boosting", (8, "free", 0.15, 4, 30.0)),
    Entry("additive", (0.1, 1)),
    Entry("kernel", (0.3, 1.0, 0, 0.0)),
    Entry("network", (64, 2, 0.02, 0.1, 0.05, 0.1, "adam", 0.0, "abs")),
    Entry("boosting", (8, "symmetric", 0.3, 8, 3.0)),
    Entry("boosting", (6, "free", 0.3, 64, 10.0)),
    Entry("boosting", (4, "free", 0.15, 16, 10.0)),
    Entry("boosting", (8, "symmetric", 0.15, 32, 10.0)),
    Entry("boosting", (4, "symmetric", 0.5, 16, 3.0)),
    Entry("network", (48, 2, 0.012, 0.3, 0.3, 0.3, "muon", 0.2, "relu")),
    Entry("extra trees", (0.7, 5)),
)


class Effort(NamedTuple):
    portfolio: tuple[Entry, ...]
    population_size: int
    generations: int
    max_members: int
    paces: tuple[tuple[int, Pace], ...]
    """Each pace holds from this `_size` on."""
    race_above: int
    """On a longer table, candidates first run a heat, and only finalists see all rows and folds."""
    heat_rows: int
    heat_pace: Pace
    finalists: tuple[tuple[int, int], ...]
    """Each number holds from this `_size` on."""
    construction_rows: int
    construction_rounds: int
    formulas: int
    """Screened per round."""
    formula_search: SearchSettings = SearchSettings(200, 6, crossover_rate=0.2, mutation_rate=0.9)

    def pace(self, data: Dataset) -> Pace:
        return [pace for least, pace in self.paces if _size(data) >= least][-1]

    def n_finalists(self, data: Dataset) -> int:
        return [count for least, count in self.finalists if _size(data) >= least][-1]


def _size(data: Dataset) -> int:
    """The rows, counted once for every six classes."""
    return data.n_rows * max(1, data.n_classes // 6)


EFFORTS = {
    "standard": Effort(
        PORTFOLIO,
        population_size=4,
        generations=2,
        max_members=12,
        paces=((0, Pace()), (12_000, Pace(3, 2.5, 0.5)), (50_000, Pace(3, 3.0, 0.4))),
        race_above=5000,
        heat_rows=1500,
        heat_pace=Pace(3, 2.5, 0.25),
        finalists=((0, 10), (12_000, 5), (35_000, 4), (50_000, 3)),
        construction_rows=10_000,
        construction_rounds=2,
        formulas=8000,
    ),
    "thorough": Effort(
        PORTFOLIO + _FURTHER,
        population_size=16,
        generations=6,
        max_members=24,
        paces=((0, Pace(10, 1.0, 2.5)), (12_000, Pace(8, 1.0, 2.0)), (100_000, Pace(4, 2.0, 1.0))),
        race_above=0,
        heat_rows=4000,
        heat_pace=Pace(4, 2.0, 0.6),
        finalists=((0, 44), (5000, 28), (12_000, 20)),
        construction_rows=30_000,
        construction_rounds=4,
        formulas=60_000,
    ),
}
