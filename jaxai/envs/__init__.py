"""Games and worlds, adapters for other libraries' games, and a check for your own."""

from jaxai.core.environment import stack
from jaxai.core.roles.view import as_role
from jaxai.envs.adapters.gymnasium_adapter import from_gymnasium
from jaxai.envs.adapters.gymnax_adapter import from_gymnax
from jaxai.envs.adapters.pgx_adapter import from_pgx
from jaxai.envs.conformance.protocol import check
from jaxai.envs.registry import make, names

__all__ = [
    "as_role",
    "check",
    "from_gymnasium",
    "from_gymnax",
    "from_pgx",
    "make",
    "names",
    "stack",
]
