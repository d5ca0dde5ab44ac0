"""A relation as a view: the step that describes nodes by one kind of edge, in one direction."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from scipy.sparse import csr_array

from nearkin.data.dataset import Array, Dataset
from nearkin.data.matrices import undirected
from nearkin.model.steps import Diffusion, Reader, Samples
from nearkin.numerics.graphs import Walk, in_typical_units
from nearkin.numerics.rows import unit_rows


@dataclass(frozen=True)
class Along(Reader):
    """What reaches each node along these relations. A negative edge brings the opposite.

    The points are smoothed in both directions, and then take one hop to the edges' `end`.
    """

    names: tuple[str, ...]
    end: Literal["source", "target", "both"]
    diffusion: Diffusion
    own_gain: float = 0.0  # That of the node's own point, beside what reaches it.

    def read(self, points: Array, samples: Samples) -> Array:
        return self.describe(points, *self.edges(samples.dataset))[0]

    def edges(self, dataset: Dataset) -> list[csr_array]:
        """From each node to the others, and then to the fitted nodes if there are links."""
        parts = (self._seen(dataset, name) for name in self.names)
        return [sum(blocks[1:], blocks[0]) for blocks in zip(*parts, strict=True)]

    def describe(
        self, points: Array, edges: csr_array, links: csr_array | None = None
    ) -> tuple[Array, Self]:
        """Rows of length 1, and this step with these nodes as its fitted ones."""
        walk = Walk(edges, 1, links)
        sent = walk.send(self.diffusion.smooth(points, walk))
        sent[walk.n_neighbors == 0] = 0
        arrived = edges @ sent + self.own_gain * points
        if links is not None:
            arrived += links @ self.diffusion.sent
        return unit_rows(arrived), replace(self, diffusion=replace(self.diffusion, sent=sent))

    def take(self, nodes: Array) -> Self:
        return replace(self, diffusion=self.diffusion.take(nodes))

    def _seen(self, dataset: Dataset, name: str) -> list[csr_array]:
        edges = dataset.named_relations.get(name, csr_array((len(dataset), len(dataset))))
        if self.end != "source":
            edges = undirected(edges) if self.end == "both" else csr_array(edges.T)
        blocks = [edges]
        if dataset.links:
            links, backlinks = dataset.links[name]
            blocks.append(links * (self.end != "target") + backlinks * (self.end != "source"))
        # As by a logarithm, so that a few heavy edges do not drown a node's others.
        return [block.arcsinh() for block in in_typical_units(*blocks)]


def with_target(dataset: Dataset, kind: str | None) -> Dataset:
    """Only nodes of this kind are to be clustered. For any other, a row of zeros is no row."""
    if kind is None:
        return dataset
    dataset = replace(dataset, target_kind=kind)
    views = []
    for view in dataset.views:
        has_values = dataset.is_target | ((view.values != 0).sum(axis=1) > 0)
        views.append(replace(view, present=view.present & has_values))
    return replace(dataset, views=tuple(views))
