"""A warning for returns that are far larger than an exploration constant assumes."""

import warnings
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxai.core import pytrees
from jaxai.core.environment import Environment
from jaxai.search.policies import PUCT, UCB1

_TOO_LARGE = 10  # times the constant


def may_pass(policy: Any, env: Environment) -> bool:
    """Return whether a game's returns could be too large for a tree policy."""
    if type(policy) not in (UCB1, PUCT) or pytrees.is_traced((policy, env.return_range)):
        return False
    return bool(np.min(policy.exploration) > 0 and np.abs(env.return_range).max() > _limit(policy))


def check(policy: Any, sizes: Float[np.ndarray, "..."]) -> None:
    """Warn if the middle one of some returns' sizes is too large."""
    known = sizes[np.isfinite(sizes) & (sizes > 0)]
    if known.size and (usual := np.median(known)) > _limit(policy):
        warnings.warn(
            f"Returns are over {10 ** np.floor(np.log10(usual)):,.0f}, and "
            f"{type(policy).__name__}'s exploration of {np.max(policy.exploration):.3g} suits ones "
            "of about its own size. So the search stays with its first good move. Set "
            "normalise=True, or raise exploration.",
            stacklevel=3,
        )


def _limit(policy: Any) -> float:
    return _TOO_LARGE * max(float(np.max(policy.exploration)), 1.0)
