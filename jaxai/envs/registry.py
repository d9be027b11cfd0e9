"""The built-in environments, by name."""

import dataclasses
from typing import Any

from jaxai.core.environment import Environment
from jaxai.core.errors import require_known
from jaxai.envs.boards.connect_four import ConnectFour
from jaxai.envs.boards.hex import Hex
from jaxai.envs.boards.othello import Othello
from jaxai.envs.boards.tic_tac_toe import TicTacToe
from jaxai.envs.cards.bridge import Bridge
from jaxai.envs.cards.poker import KuhnPoker, LeducPoker
from jaxai.envs.puzzles.safe_or_gamble import SafeOrGamble
from jaxai.envs.puzzles.sailing import Sailing
from jaxai.envs.puzzles.xor import Xor
from jaxai.envs.worlds.forager import Forager
from jaxai.envs.worlds.heist import Heist
from jaxai.envs.worlds.poles import CartPole, DoublePole
from jaxai.envs.worlds.raven import RavenArena
from jaxai.envs.worlds.space_fist import SpaceFist

ENVIRONMENTS: dict[str, type[Environment]] = {
    "bridge": Bridge,
    "cartpole": CartPole,
    "connect_four": ConnectFour,
    "double_pole": DoublePole,
    "forager": Forager,
    "heist": Heist,
    "hex": Hex,
    "kuhn_poker": KuhnPoker,
    "leduc_poker": LeducPoker,
    "othello": Othello,
    "raven_arena": RavenArena,
    "safe_or_gamble": SafeOrGamble,
    "sailing": Sailing,
    "space_fist": SpaceFist,
    "tic_tac_toe": TicTacToe,
    "xor": Xor,
}


def names() -> tuple[str, ...]:
    """Return the names that `make` knows."""
    return tuple(ENVIRONMENTS)


def make(name: str, /, **parameters: Any) -> Environment:
    """Return the built-in environment called `name`, with any of its parameters changed."""
    require_known("There is no environment", ENVIRONMENTS, name)
    known = [field.name for field in dataclasses.fields(ENVIRONMENTS[name])]
    require_known(f"{name} has no parameter", known, *parameters)
    return ENVIRONMENTS[name](**parameters)
