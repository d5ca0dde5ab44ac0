"""The default method's constants. A fitted model keeps those that it needs to predict."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # Bounds on the work. Past them, more rows or columns change little.
    training_rows: int = 20_000
    judged_rows: int = 3000
    judged_columns: int = 2000
    # Smoothing. Ten neighbours rarely reach another cluster, and hop 20 carries 12% of the first.
    n_neighbors: int = 10
    decay: float = 0.9
    hops: int = 20
    # In a large graph the hops are most of the time, and the second ten change little.
    large_graph_hops: int = 10
    # Where a node's own features are noise, these last hops let its neighbours speak for it.
    noisy_hops: int = 2
    # Room for the finer levels of the tree, whatever the number of clusters.
    embedding_width: int = 40
    # Each draw gives three partitions. Their best quarter votes, which steadies the result.
    draws: int = 8
    voting_share: float = 0.25
    # Enough pieces that a small cluster gets one of its own.
    pieces_per_cluster: int = 4
    # The numbers of clusters that are tried first. The range doubles while the best is at its end.
    first_counts: int = 30
    # While the number is unknown, graphs' candidates are compared at this one.
    trial_count: int = 8
    # Standard errors beyond chance, for a gap between clusters and for clusters as against none.
    significance: float = 3.0
    # The null is drawn this often, in the leading components, where any clusters show first.
    null_draws: int = 12
    null_width: int = 6
    # Many samples make any trifle significant, so a gain must also be this large a share.
    margin: float = 0.02
    # Fewer samples than this cannot show a gap, so they are strays and not a group.
    least_group: int = 5
    # Two partitions with a lower adjusted Rand index are two readings, and not better and worse.
    unrelated: float = 0.2


SETTINGS = Settings()
