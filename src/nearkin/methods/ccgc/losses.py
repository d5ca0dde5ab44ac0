"""CCGC's losses, and its choice of the nodes that guide them.

No loss forms all pairs of nodes. None indexes a tensor or reads a value back, so on CUDA none
waits for the card, and their gradients are summed in a fixed order.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from nearkin.data.dataset import Array
from nearkin.data.matrices import from_tensor
from nearkin.numerics.kmeans import cluster_means


def confident_nodes(embedding: Tensor | Array, labels: Tensor | Array, share: float = 0.5) -> Array:
    """Choose the nodes that guide CCGC's training (its equations 5 and 6).

    A node's confidence is exp(-‖eᵢ - c‖²), where c is the mean of its cluster. The most confident
    `share` of all nodes is kept, so a loose cluster may have few.

    Parameters
    ----------
    embedding : tensor or array of shape (n_nodes, width)
        The mean of the two encoders' outputs. No gradient passes through the choice.
    labels : tensor or array of shape (n_nodes,)
        Each node's cluster, from 0, as k-means on `embedding` gives it.
    share : float, default=0.5
        The paper's τ.

    Returns
    -------
    numpy.ndarray of shape (n_confident,)
        The rows of the confident nodes, the most confident first. There is at least one.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import confident_nodes
    >>> embedding = torch.tensor([[0.0], [1.0], [5.0], [20.0], [22.0], [30.0]])
    >>> confident_nodes(embedding, torch.tensor([0, 0, 0, 1, 1, 1]), share=0.5)
    array([1, 0, 4])
    """
    points = from_tensor(embedding)
    clusters = from_tensor(labels)
    distances = np.square(points - cluster_means(points, clusters)[clusters]).sum(axis=1)
    return np.argsort(distances, kind="stable")[: max(1, round(share * len(points)))]


def warmup_loss(first: Tensor, second: Tensor) -> Tensor:
    """Pull the similarities between two views of the nodes to the identity (CCGC's first stage).

    The loss is the mean over all i and j of (aᵢ·bⱼ - [i = j])², as in the authors' code.

    Parameters
    ----------
    first, second : tensor of shape (n_nodes, width)
        The two encoders' outputs a and b, with rows of length 1.

    Returns
    -------
    tensor of shape ()
        The loss, from 0 to 4.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import warmup_loss
    >>> warmup_loss(torch.eye(2), torch.eye(2)), warmup_loss(torch.eye(2), torch.eye(2).flip(0))
    (tensor(0.), tensor(1.))
    """
    n_nodes = len(first)
    squares = ((first.T @ first) * (second.T @ second)).sum()
    return (squares - 2 * (first * second).sum() + n_nodes) / n_nodes**2


def node_positive_loss(first: Tensor, second: Tensor, n_clusters: int) -> Tensor:
    """Pull each node's two views together (CCGC's equation 9).

    The loss is Σᵢ ‖aᵢ - bᵢ‖² / K. It is a sum, so it grows with the number of nodes.

    Parameters
    ----------
    first, second : tensor of shape (n_confident, width)
        The two encoders' outputs a and b for the confident nodes, with rows of length 1.
    n_clusters : int
        K, the number of clusters.

    Returns
    -------
    tensor of shape ()
        The loss, which is 0 where the views agree.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import node_positive_loss
    >>> node_positive_loss(torch.eye(2), torch.eye(2).flip(0), n_clusters=2)
    tensor(2.)
    """
    return (first - second).square().sum() / n_clusters


def cluster_positive_loss(
    first: Tensor, second: Tensor, labels: Tensor | Array, n_clusters: int
) -> Tensor:
    """Pull each node to all of its cluster in the other view (CCGC's equation 9, by cluster).

    The loss is Σᵢ meanⱼ ‖aᵢ - bⱼ‖² / K, with j over the nodes of i's cluster. The authors' code
    draws such pairs at random, and this is their expectation. It grows with the number of nodes.

    Parameters
    ----------
    first, second : tensor of shape (n_confident, width)
        The two encoders' outputs a and b for the confident nodes, with rows of length 1.
    labels : tensor or array of shape (n_confident,)
        Those nodes' clusters, from 0 to K - 1.
    n_clusters : int
        K, the number of clusters.

    Returns
    -------
    tensor of shape ()
        The loss, which is 0 where each cluster is one point.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import cluster_positive_loss
    >>> cluster_positive_loss(torch.eye(3), torch.eye(3), torch.tensor([0, 0, 1]), n_clusters=2)
    tensor(1.)
    """
    members = _members(labels, n_clusters, first)
    sizes = members.sum(dim=1)
    agreement = ((members @ first) * (members @ second)).sum(dim=1) / sizes.clamp(min=1)
    return 2 * (sizes - agreement).sum() / n_clusters


def center_negative_loss(
    first: Tensor, second: Tensor, labels: Tensor | Array, n_clusters: int
) -> Tensor:
    """Push the centres of different clusters apart (CCGC's equations 8 and 10).

    The loss is the mean over clusters p ≠ q of the cosine between p's mean of a and q's mean of b.
    A cluster without nodes has no centre, and does not count.

    Parameters
    ----------
    first, second : tensor of shape (n_confident, width)
        The two encoders' outputs a and b for the confident nodes, with rows of length 1.
    labels : tensor or array of shape (n_confident,)
        Those nodes' clusters, from 0 to K - 1.
    n_clusters : int
        K, the number of clusters.

    Returns
    -------
    tensor of shape ()
        The loss, from -1 to 1.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import center_negative_loss
    >>> codes = torch.tensor([[1.0, 0.0], [1.0, 0.0], [-1.0, 0.0]])
    >>> center_negative_loss(codes, codes, torch.tensor([0, 0, 1]), n_clusters=2)
    tensor(-1.)
    """
    members = _members(labels, n_clusters, first)
    n_filled = members.any(dim=1).sum()
    cosines = _sum_over_others(normalize(members @ first), normalize(members @ second))
    return cosines / (n_filled * (n_filled - 1)).clamp(min=1)


def node_negative_loss(first: Tensor, second: Tensor) -> Tensor:
    """Push all nodes apart: the usual negatives, which CCGC's ablation puts in place of its own.

    The loss is the mean over i ≠ j of aᵢ·bⱼ.

    Parameters
    ----------
    first, second : tensor of shape (n_nodes, width)
        The two encoders' outputs a and b, with rows of length 1.

    Returns
    -------
    tensor of shape ()
        The loss, from -1 to 1.

    Examples
    --------
    >>> import torch
    >>> from nearkin.methods.ccgc.losses import node_negative_loss
    >>> node_negative_loss(torch.eye(2), torch.eye(2).flip(0))
    tensor(1.)
    """
    return _sum_over_others(first, second) / max(len(first) * (len(first) - 1), 1)


def _sum_over_others(first: Tensor, second: Tensor) -> Tensor:
    """The sum of the products of different rows."""
    return first.sum(dim=0) @ second.sum(dim=0) - (first * second).sum()


def _members(labels: Tensor | Array, n_clusters: int, like: Tensor) -> Tensor:
    """Clusters by nodes, with 1 where a node is in a cluster."""
    clusters = torch.arange(n_clusters, device=like.device)
    return (clusters[:, None] == torch.as_tensor(labels, device=like.device)).to(like.dtype)
