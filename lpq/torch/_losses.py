"""lpq's costs under autograd."""

import torch
from torch import Tensor
from torch.nn import Parameter

from lpq._arguments import check_option, check_positive
from lpq._training.costs import Cost
from lpq._training.costs.glvq import ACTIVATIONS, Activation, GLVQCost
from lpq._training.costs.rslvq import RSLVQCost


@torch.compiler.allow_in_graph
def glvq_loss(
    distances: Tensor,
    labels: Tensor,
    prototype_labels: Tensor,
    activation: Activation = "sigmoid",
    beta: float = 12.0,
) -> Tensor:
    """The mean of f(μ), μ = (d⁺ − d⁻)/(d⁺ + d⁻): the cost of `lpq.GLVQ`.

    Parameters
    ----------
    distances : tensor of shape (n_rows, n_prototypes)
    labels : tensor of shape (n_rows,)
        The class of each row, numbered from 0.
    prototype_labels : tensor of shape (n_prototypes,)
    activation : {"sigmoid", "swish", "identity"} or function, default="sigmoid"
    beta : float, default=12.0
        As in `lpq.GLVQ`, which takes 12 for the sigmoid at p = 2.
    """
    if not callable(activation):
        check_option("activation, unless a function,", activation, ACTIVATIONS)
    cost = GLVQCost(prototype_labels.long(), None, activation, check_positive("beta", beta))
    return _mean(cost, distances, labels, prototype_labels)


@torch.compiler.allow_in_graph
def likelihood_loss(
    distances: Tensor, labels: Tensor, prototype_labels: Tensor, sigma: float = 1.0
) -> Tensor:
    """The mean of −log of the right class's share in Σ e^{−d/2σ²}: the cost of `lpq.RSLVQ`.

    The first three arguments are those of `glvq_loss`.
    """
    cost = RSLVQCost(prototype_labels.long(), None, check_positive("sigma", sigma))
    return _mean(cost, distances, labels, prototype_labels)


def _mean(cost: Cost, D: Tensor, labels: Tensor, prototype_labels: Tensor) -> Tensor:
    """The cost's value, with the cost's own slopes as its gradient."""
    labels = torch.as_tensor(labels, device=D.device)
    if D.shape != (*labels.shape, *prototype_labels.shape) or D.ndim != 2:
        raise ValueError(
            f"distances of shape {tuple(D.shape)} need a label for each row and each prototype, "
            f"got shapes {tuple(labels.shape)} and {tuple(prototype_labels.shape)}."
        )
    if not len(D):
        return D.sum()
    is_known = (labels[:, None] == prototype_labels).any(dim=1)
    if has_values(labels) and not is_known.all():
        raise ValueError(
            f"No prototype has the label {labels[~is_known][0].item()}. Number the classes from 0."
        )
    total, winners, slopes = cost(D.detach(), labels, torch.full_like(D[:, 0], 1 / len(D)))
    total = torch.where(is_known.all(), total, torch.nan)  # where that could not be checked
    counted = D if winners is None else D.gather(1, winners)
    return total + (slopes * (counted - counted.detach())).sum()


def has_values(tensor: Tensor) -> bool:
    """Whether code may branch on it: not while it is compiled, under vmap, or on "meta"."""
    if torch.compiler.is_compiling() or tensor.is_meta or type(tensor) not in (Tensor, Parameter):
        return False
    return torch.func.debug_unwrap(tensor) is tensor
