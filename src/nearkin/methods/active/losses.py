"""ACTIVE's losses on a batch of M samples, with V views, K neighbours and codes of width C.

Each is a mean over the samples and the views, as in equations 3, 6 and 8.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize


def reconstruction_errors(decoded: Tensor, filled: Tensor, spreads: Tensor) -> Tensor:
    """Equation 2 for each row of one view.

    The mean squared distance to an absent sample's neighbours is the squared distance to their
    mean (`filled`) plus their own spread around it. A present sample is its own mean.
    """
    return (decoded - filled).square().sum(dim=1) + spreads


def in_own_view(neighbor_codes: Tensor) -> Tensor:
    """From V x K x M x V x C to V x K x M x C: each neighbour's code in the view that found it."""
    return neighbor_codes.diagonal(dim1=0, dim2=-2).movedim(-1, 0)


def contrast_loss(codes: Tensor, neighbor_codes: Tensor, temperature: float = 1.0) -> Tensor:
    """Equations 4 to 6. `codes` is V x M x C, and `neighbor_codes` V x K x M x C."""
    codes = normalize(codes, dim=-1)[:, None]
    neighbor_codes = normalize(neighbor_codes, dim=-1)
    anchors = codes / temperature
    to_neighbors = (anchors * neighbor_codes).sum(dim=-1)
    among_batch = ((anchors @ codes.mT).exp() + (anchors @ neighbor_codes.mT).exp()).sum(dim=-1)
    return (among_batch.log() - to_neighbors).mean()


def consistency_loss(neighbor_codes: Tensor) -> Tensor:
    """Equation 8. Entry [v, k, i, j] is view j's code of i's k-th neighbour in view v."""
    own = in_own_view(neighbor_codes)
    return (own[:, :, :, None] - neighbor_codes).square().sum(dim=(-2, -1)).mean()


def soft_assignments(codes: Tensor, centers: Tensor) -> Tensor:
    """Student's t with one degree of freedom, samples by clusters."""
    closeness = 1 / (1 + (codes[:, None] - centers).square().sum(dim=-1))
    return closeness / closeness.sum(dim=1, keepdim=True)


def sharpened(assignments: Tensor) -> Tensor:
    squares = assignments.square() / assignments.sum(dim=0)
    return squares / squares.sum(dim=1, keepdim=True)


def clustering_loss(assignments: Tensor, targets: Tensor) -> Tensor:
    """KL(targets || assignments), as a mean over the samples."""
    return torch.xlogy(targets, targets / assignments).sum(dim=1).mean()
