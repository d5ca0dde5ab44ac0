"""The voters that look at a graph's edges themselves, and so label all its nodes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.core.cluster.linkage import compact
from nearkin.core.graph.matrices import without_leaves
from nearkin.core.graph.nodes import is_large, spectral_positions
from nearkin.core.rows import unit_rows
from nearkin.data.dataset import Array
from nearkin.methods.auto.description import edges_pay_for
from nearkin.methods.auto.louvain import louvain
from nearkin.methods.auto.settings import SETTINGS
from nearkin.methods.auto.voters import Voter, cleanness

RESOLUTIONS = (2.5, 1.5, 1.0, 0.7, 0.5, 0.25, 0.1)
RUNS = 3  # Louvain depends on the order of the nodes. A large graph affords one run.
DRAWS = 12
TRIAL_COUNT = 8  # While the number of clusters is unknown, the spaces are compared at this one.
WEIGHT = 3.0  # Edges are cut more often than a smoothed space's neighbours, by any clusters.


@dataclass
class Communities:
    edges: sparse.csr_array
    n_clusters: int | None
    rng: np.random.Generator
    voters: list[Voter] = field(default_factory=list)
    beliefs: Array | None = None

    @cached_property
    def components(self) -> Array:
        return connected_components(self.edges, connection="strong")[1]

    @property
    def count(self) -> int:
        """About how many communities of some size the finest voter has."""
        sizes = (np.bincount(voter.labels) / len(voter.labels) for voter in self.voters)
        return max((int(1 / np.square(shares).sum()) for shares in sizes), default=0)

    @property
    def trial_count(self) -> int:
        return self.n_clusters or int(np.clip(self.edges.shape[0] // 30, 2, TRIAL_COUNT))

    @cached_property
    def positions(self) -> Array:
        if self.give_positions:
            return self._codes(self._of_edges)
        return spectral_positions(self.edges, self.trial_count, self.rng)

    @cached_property
    def give_positions(self) -> bool:
        """In a large graph, communities that pay for themselves spare the eigenvectors."""
        return is_large(self.edges) and any(
            edges_pay_for(voter.labels, self.edges, self.rng) for voter in self._of_edges
        )

    @cached_property
    def _of_edges(self) -> list[Voter]:
        core, hosts = without_leaves(self.edges)
        if not core.nnz:
            return []
        links, runs = core.tocoo(), 1 if is_large(core) else RUNS
        chains = louvain([core] * runs, self.n_clusters, self.rng, RESOLUTIONS)
        name, voters = "the edges' communities", []
        for labels in filter(np.any, chain(*chains)):
            if (clean := cleanness(links, labels)) > 1:  # Else it is no better than chance.
                weight = WEIGHT * clean * 2 / runs
                voters.append(Voter(name, labels[hosts], weight, setting="view_weights=0"))
        return voters

    def add_edges(self, weight: float) -> None:
        self.voters += [replace(voter, weight=weight * voter.weight) for voter in self._of_edges]
        if (labels := self._pieces()) is not None and not self._are_islands(labels):
            nowhere = np.zeros((len(labels), 0))  # They are parted without any coordinates.
            self.voters.append(Voter("the graph's separate pieces", labels, weight, nowhere))

    def believe(self, beliefs: Array) -> None:
        """Let each node's likeliest cluster decide. Draws from its beliefs say how surely."""
        self.beliefs, sums = beliefs, beliefs.cumsum(axis=1)[:, :-1]
        drawn = [(sums < self.rng.random((len(sums), 1))).sum(axis=1) for _ in range(DRAWS)]
        self.voters = [Voter("belief propagation", labels, 1.0) for labels in drawn]
        self.voters.append(Voter("belief propagation", beliefs.argmax(axis=1), DRAWS / 4))

    def among(self, rows: Array) -> list[Voter]:
        """The voters on these nodes. They abstain on islands, which any of them sets apart."""
        if not self.voters:
            return []
        sizes = np.bincount(self.components)
        is_voted = sizes[self.components[rows]] >= SETTINGS.margin * sizes.max()
        voters = []
        for voter in self.voters:
            if voter.parted is not None:
                voters.append(
                    replace(voter, labels=compact(voter.labels[rows]), parted=voter.parted[rows])
                )
            else:
                labels = np.full(len(rows), -1)
                labels[is_voted] = compact(voter.labels[rows[is_voted]])
                voters.append(replace(voter, labels=labels))
        return [voter for voter in voters if voter.labels.max() > 0]

    def codes(self) -> Array | None:
        if self.beliefs is not None or not self.voters:
            return self.beliefs
        return self._codes(self.voters)

    def _codes(self, voters: list[Voter]) -> Array:
        """Directions that are the nearer, the more of these voters put two nodes together."""
        codes = np.zeros((self.edges.shape[0], SETTINGS.width), np.float32)
        for voter in voters:
            drawn = self.rng.standard_normal((voter.labels.max() + 1, SETTINGS.width), np.float32)
            codes += (np.float32(np.sqrt(voter.weight)) * drawn)[voter.labels]
        return unit_rows(codes) * (np.diff(self.edges.indptr) > 0)[:, None]

    def _are_islands(self, pieces: Array) -> bool:
        """Whether the other pieces are smaller than the real communities within the largest."""
        sizes = np.bincount(pieces)
        own = np.flatnonzero(pieces == sizes.argmax())
        edges, inner = self.edges[own][:, own], (voter.labels[own] for voter in self._of_edges)
        real = [labels for labels in map(compact, inner) if edges_pay_for(labels, edges, self.rng)]
        typical = min((np.bincount(labels)[labels].mean() for labels in real), default=0)
        return bool(len(sizes) != self.n_clusters and np.sort(sizes)[-2] < typical)

    def _pieces(self) -> Array | None:
        """The connected components, unless they are one continent with islands. Strays join it."""
        components, sizes = self.components, np.bincount(self.components)
        is_group, n_linked = sizes >= SETTINGS.least_group, sizes[sizes > 1].sum()
        strays, rest = n_linked - sizes[is_group].sum(), sizes[is_group].sum() - sizes.max()
        if not strays <= SETTINGS.margin * n_linked <= rest:
            return None
        return compact(np.where(is_group[components], components, sizes.argmax()))
