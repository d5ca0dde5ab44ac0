"""The default method's constants. A fitted model keeps those that it needs to predict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Bounds on the work. Past them, more rows or columns change little.
    training_rows: int = 20_000
    smoothing_rows: int = 5000
    voting_rows: int = 2000
    tree_rows: int = 1000
    plain_columns: int = 2000
    width: int = 40
    leaves: int = 200
    # Smoothing. Ten neighbours rarely reach another cluster, and hop 20 carries 12% of the first.
    n_neighbors: int = 10
    decay: float = 0.9
    hops: int = 20
    # In a large graph the hops are most of the time, and five do as well as ten.
    large_graph_hops: int = 5
    # Where a node's own features are noise, these last hops let its neighbours speak for it.
    noisy_hops: int = 2
    # The voters, from fine to coarse.
    resolutions: tuple[float, ...] = (3.5, 1.8, 1.0, 0.6, 0.3, 0.15, 0.06, 0.02)
    counts: tuple[int, ...] = (34, 22, 14, 9, 6, 5, 4, 3, 2)
    # Standard errors beyond chance.
    significance: float = 3.0
    # Many samples make any trifle significant, so a gain must also be this large a share.
    margin: float = 0.02
    # Fewer samples than this cannot show a dip, so they are strays and not a group.
    least_group: int = 5
    # Two partitions that share less of their information are two groupings, not better and worse.
    unrelated: float = 0.15


SETTINGS = Settings()
