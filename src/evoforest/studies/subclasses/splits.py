"""For each number of subclasses, the best split into that many and the evidence for it."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evoforest.arrays import Floats, Ints
from evoforest.studies.subclasses.consensus import Consensus, Resamples
from evoforest.studies.subclasses.embedding import Embedding
from evoforest.studies.subclasses.mixture import Mixture, fit_mixture
from evoforest.studies.subclasses.valleys import Landscape, Valleys, connected, neighbours
from evoforest.tables.dataset import SMALLEST_GROUP

LEAST_EVIDENCE = 3.0
"""Set by simulation, on continuums of many shapes and sizes."""
LEAST_STABILITY = 0.85
"""Every subclass's, under resampling."""
MOST_SUBCLASSES = 12

_ALWAYS_TRIED = 6
_ROWS_PER_CLUSTER = 10
_FOR_OUTLIERS = 3
"""A forced count may take this many more clusters, since far rows get clusters of their own."""
_WEAKEST_VALLEY = 0.3
_COMPARABLE = 4.0
_CREDIT_FOR_ONE_MORE = 0.7
"""Once there are surely kinds, one more needs less evidence than the first two did."""
_PRICE_OF_JOINING = 0.7
"""Among many clusters, some valley is deep by chance."""
_FLAT_DENSITY = 0.7
_WORTH_CHECKING = 2.0


@dataclass(frozen=True, eq=False)
class Split:
    """Clusters of at least five patients, some of which may be joined into one subclass."""

    mixture: Mixture
    clusters: Ints
    """Each examined row's cluster."""
    subclass_of: Ints
    """Each cluster's subclass."""
    evidence: float
    """For valleys between all its subclasses, in standard errors."""
    densities: Floats
    """In each of those valleys, as a share of the density at the centres."""
    stability: Floats
    """For each subclass, its mean Jaccard index with its match in the resamples."""

    @property
    def count(self) -> int:
        return len(self.stability)

    @property
    def supported(self) -> bool:
        return bool(self.evidence >= LEAST_EVIDENCE and self.stability.min() >= LEAST_STABILITY)


class _Clustering(NamedTuple):
    """A consensus's clusters of at least five patients, and the valleys between them."""

    consensus: Consensus
    kept: Ints
    """Their numbers in the consensus."""
    tested: Ints
    """Each row's cluster, or -1 if it was in a smaller one."""
    mixture: Mixture
    valleys: Valleys

    @property
    def promising_counts(self) -> set[int]:
        """Further checks cost more and only lower the evidence, so other counts do without."""
        options = _options(self.valleys, len(self.kept))
        return {int(kinds.max()) + 1 for kinds, z in options if z >= _WORTH_CHECKING}


def best_splits(
    embedding: Embedding, column_of: Ints, forced: int | None, random: np.random.Generator
) -> dict[int, Split]:
    """By count, ascending."""
    resamples = Resamples(embedding.points, embedding.blur, random)
    landscape = Landscape(embedding, column_of, random.spawn(1)[0])
    clusterings = list(_clusterings(embedding, resamples, landscape, forced))
    promising = [each.tested for each in clusterings if each.promising_counts]
    lead = landscape.lead(promising) if promising else 0.0
    best: dict[int, Split] = {}
    for each in clusterings:
        valleys = each.valleys
        if each.promising_counts - {count for count, split in best.items() if split.supported}:
            valleys = landscape.against_any_continuum(valleys, each.tested, each.mixture, lead)
        for split in _splits(each, valleys, embedding.points):
            # Fewer clusters make the plainer split, so more must do better to replace it.
            if split.count not in best or split.supported > best[split.count].supported:
                best[split.count] = split
    return dict(sorted(best.items()))


def _clusterings(
    embedding: Embedding, resamples: Resamples, landscape: Landscape, forced: int | None
) -> Iterator[_Clustering]:
    """Counts above six are tried only while nearly all valleys are clear."""
    most = min(MOST_SUBCLASSES, len(embedding.points) // _ROWS_PER_CLUSTER)
    reach, missing = _ALWAYS_TRIED, forced
    for count in itertools.count(2):
        if count > min(most, reach) and (missing is None or count > missing + _FOR_OUTLIERS):
            return
        consensus = resamples.consensus(count)
        kept = np.flatnonzero(np.bincount(consensus.clusters) >= SMALLEST_GROUP)
        if len(kept) < 2:
            continue
        members = consensus.clusters == kept[:, np.newaxis]
        mixture = fit_mixture(embedding.points, members, embedding.blur)
        tested = np.where(members.any(axis=0), members.argmax(axis=0), -1)
        pairs = neighbours(mixture)
        valleys = landscape.valleys(tested, mixture, pairs, consensus.positions(*kept[pairs.T]))
        yield _Clustering(consensus, kept, tested, mixture, valleys)
        if len(kept) == missing:
            missing = None
        # Cutting true clusters soon leaves many flat boundaries. Lumps of several leave few.
        n_flat = (valleys.densities > _FLAT_DENSITY).sum()
        if len(kept) >= max(count - 1, _ALWAYS_TRIED - 1) and n_flat <= 1:
            reach = max(reach, count + 2)


def _splits(clustering: _Clustering, valleys: Valleys, points: Floats) -> Iterator[Split]:
    """The clusters as they are, and also joined wherever no sure valley parts them."""
    consensus, kept, tested, mixture, _ = clustering
    clusters = np.where(tested < 0, mixture.scores(points).argmax(axis=0), tested)
    for subclass_of, evidence in _options(valleys, len(kept)):
        kind_of = np.full(consensus.nearness.shape[-1], -1)
        kind_of[kept] = subclass_of
        parting = np.not_equal(*subclass_of[valleys.pairs.T])
        figures = evidence, valleys.densities[parting], consensus.stability(kind_of)
        yield Split(mixture, clusters, subclass_of, *figures)


def _options(valleys: Valleys, n_clusters: int) -> list[tuple[Ints, float]]:
    """Ways to make subclasses of the clusters, each with its evidence."""
    evidence = valleys.evidence
    options = [(np.arange(n_clusters), _joint_evidence(evidence, n_clusters))]
    joined = connected(valleys.pairs[evidence < LEAST_EVIDENCE + _PRICE_OF_JOINING], n_clusters)
    if 0 < joined.max() < n_clusters - 1:
        weakest = evidence[np.not_equal(*joined[valleys.pairs.T])].min()
        options.append((joined, float(weakest) - _PRICE_OF_JOINING))
    return options


def _joint_evidence(evidence: Floats, count: int) -> float:
    """That of the weakest valley, or Stouffer's sum if three clusters are parted about equally.

    Three in a row get no such sum, since a bent line leaves a slight valley at each cut.
    """
    weakest = float(evidence.min())
    if count == 2 or weakest <= _WEAKEST_VALLEY:
        return weakest
    if count == len(evidence) == 3 and evidence.max() < weakest + _COMPARABLE:
        return float(evidence.sum() / np.sqrt(3))
    return weakest + _CREDIT_FOR_ONE_MORE
