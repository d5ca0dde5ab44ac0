"""CCGC's losses. `first` and `second` are the two encoders' outputs, with rows of length 1.

`members` is clusters by nodes, with 1 where a node is in a cluster. No loss forms all pairs.
"""

from torch import Tensor
from torch.nn.functional import normalize


def warmup_loss(first: Tensor, second: Tensor) -> Tensor:
    """The mean squared difference between the cross-view similarities and the identity."""
    n_nodes = len(first)
    squares = ((first.T @ first) * (second.T @ second)).sum()
    return (squares - 2 * (first * second).sum() + n_nodes) / n_nodes**2


def node_positive_loss(first: Tensor, second: Tensor, n_clusters: int) -> Tensor:
    """Equation 9: each node's two outputs are a pair."""
    return (first - second).square().sum() / n_clusters


def cluster_positive_loss(first: Tensor, second: Tensor, members: Tensor) -> Tensor:
    """Equation 9 with each node's distance averaged over all partners from its cluster."""
    sizes = members.sum(dim=1)
    agreement = ((members @ first) * (members @ second)).sum(dim=1) / sizes.clamp(min=1)
    return 2 * (sizes - agreement).sum() / len(members)


def center_negative_loss(first: Tensor, second: Tensor, members: Tensor) -> Tensor:
    """Equations 8 and 10: the mean cosine between different clusters' centres in the two views."""
    members = members[members.any(dim=1)]
    return node_negative_loss(normalize(members @ first), normalize(members @ second))


def node_negative_loss(first: Tensor, second: Tensor) -> Tensor:
    """The mean cosine between different rows in the two views."""
    others = first.sum(dim=0) @ second.sum(dim=0) - (first * second).sum()
    return others / max(len(first) * (len(first) - 1), 1)
