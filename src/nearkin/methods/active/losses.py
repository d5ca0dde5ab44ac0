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


def contrast_loss(codes: Tensor, kin_codes: Tensor, temperature: float = 1.0) -> Tensor:
    """Equations 4 to 6. `codes` is V x M x C, and `kin_codes` V x K x M x C, in the same view."""
    codes = normalize(codes, dim=-1)[:, None]
    kin_codes = normalize(kin_codes, dim=-1)
    anchors = codes / temperature
    to_kin = (anchors * kin_codes).sum(dim=-1)
    among_batch = ((anchors @ codes.mT).exp() + (anchors @ kin_codes.mT).exp()).sum(dim=-1)
    return (among_batch.log() - to_kin).mean()


def consistency_loss(kin_codes: Tensor) -> Tensor:
    """Equation 8. `kin_codes[v, k, i, j]` is view j's code of i's k-th neighbour in view v."""
    own = torch.diagonal(kin_codes, dim1=0, dim2=3).movedim(-1, 0)
    return (own[:, :, :, None] - kin_codes).square().sum(dim=(-2, -1)).mean()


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
