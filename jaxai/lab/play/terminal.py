"""A person plays against an agent, a line of text at a time."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TextIO

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jaxai.core import episode, notation, pytrees
from jaxai.core.agent import Agent, Memory, RandomAgent, View
from jaxai.core.environment import Action, Environment, State
from jaxai.core.errors import InputError
from jaxai.core.execution import prng
from jaxai.core.external.environment import require_jax_rules
from jaxai.core.features import Features
from jaxai.core.labels import as_number
from jaxai.core.roles.role import seat_roles
from jaxai.core.roles.seating import needs_whole_game
from jaxai.core.traces.explaining import names_of
from jaxai.core.traces.reasons import checked
from jaxai.lab.play import wording

_START, _WORLD, _AGENT = range(3)
_COMMANDS = ("hint", "undo", "moves", "help", "quit")
_LONGEST_LINE = 1000
_NO_ADVISER = RandomAgent()
_HELP = (
    "Type a move, or: `hint` for the agent's advice, `undo` to take back your last move, `moves` "
    "to list the legal ones, `quit`. If a move has one of these names, put / before the command."
)


class _Position(NamedTuple):
    state: State
    memories: tuple[Memory, ...]
    returns: Float[np.ndarray, " players"]
    moves: int


def require_turns(env: Environment) -> None:
    """Refuse a game in which all act at once, or whose moves can't be taken back."""
    require_jax_rules(env, "Playing in a terminal")
    if env.simultaneous:
        raise InputError(f"In {env.name}, all players act at once. Choose a game with turns.")


def _start(
    env: Environment, key: PRNGKeyArray, seats: Sequence[int] | None, state: State | None
) -> tuple[State, list[int]]:
    state = env.init(prng.subkey(key, 0, _START)) if state is None else state
    if max(seats := list(seats or [int(env.player(state))])) >= env.num_players:
        raise InputError(f"{env.name} has the players 0 to {env.num_players - 1}. Choose one.")
    return state, seats


def rival_role(
    env: Environment, key: PRNGKeyArray, seats: Sequence[int] | None, state: State | None
) -> str | None:
    """Return the role of the first seat that the person leaves to the agent, if it has one."""
    own = _start(env, key, seats, state)[1]
    return next((role.name for n, role in enumerate(seat_roles(env)) if n not in own), None)


class Game:
    """One game. The agent has all the seats but the person's, and gives the hints."""

    def __init__(
        self,
        env: Environment,
        key: PRNGKeyArray,
        agent: Agent,
        seats: Sequence[int] | None = None,
        state: State | None = None,
    ) -> None:
        self.env, self.key = env, key
        state, self.seats = _start(env, key, seats, state)
        self.agents = list(episode.listed(env, [agent] * env.num_players))
        # An agent for another role has no advice for the person's, unless it searches.
        roles = [role.name for role in seat_roles(env)]
        played = {name for seat, name in enumerate(roles) if seat not in self.seats}
        if played and not needs_whole_game(agent):
            for seat in (seat for seat in self.seats if roles[seat] not in played):
                self.agents[seat] = _NO_ADVISER
        memories = tuple(episode.first_memory(env, key, a, n) for n, a in enumerate(self.agents))
        self.now = _Position(pytrees.strongly_typed(state), memories, np.zeros(env.num_players), 0)
        self.earlier: list[_Position] = []
        # So that an agent for another game is refused before the first move.
        for own, memory in zip(self.agents, memories, strict=True):
            jax.eval_shape(_choose, env, key, own, _view(env, self.now.state), memory)

    def play(self, lines: TextIO) -> None:
        """Play until the game or the input ends."""
        shown = _HELP if any(map(self._named, _COMMANDS)) else _HELP.partition(" If")[0]
        print(wording.welcome(self.env, self.seats), shown, sep="\n")
        while self.now.moves < self.env.max_steps:
            view = _view(self.env, self.now.state)
            if not view.to_move:
                break
            if int(view.player) not in self.seats:
                self._agent_moves(view)
            elif not self._person_moves(view, lines):
                print("\nThe game is left unfinished.")
                return
        if not self.env.hidden_information:
            print(f"\n{self.env.draw(self.now.state)}")
        finished = bool(self.env.done(self.now.state))
        print(wording.result(self.env, self.seats, self.now.returns, finished))

    def _ask(self, view: View, *, quietly: bool = False) -> tuple[Action, Memory]:
        agent, memory = self.agents[int(view.player)], self.now.memories[int(view.player)]
        action, memory, illegal = _choose(self.env, self._key(_AGENT), agent, view, memory)
        if illegal and (cause := agent._why_illegal()):
            raise InputError(cause)
        if illegal and not quietly:
            print("The agent's choice is illegal here, so a legal one is taken at random.")
        return action, memory

    def _key(self, purpose: int) -> PRNGKeyArray:
        # By the move's number, so that an undo doesn't throw the dice again.
        return prng.subkey(self.key, self.now.moves, purpose)

    def _agent_moves(self, view: View) -> None:
        action, memory = self._ask(view)
        print(wording.played(self.env, view, action))
        self._advance(view, action, memory)

    def _advance(self, view: View, action: Action, memory: Memory) -> None:
        state, rewards = _step(self.env, self.now.state, action, self._key(_WORLD))
        kept = (memory if n == view.player else own for n, own in enumerate(self.now.memories))
        self.now = _Position(state, tuple(kept), self.now.returns + rewards, self.now.moves + 1)

    def _person_moves(self, view: View, lines: TextIO) -> bool:
        """Take commands until one changes the position. Return False to stop."""
        print(f"\n{wording.picture(self.env, view)}")
        print(wording.moves(self.env, view, briefly=True))
        while True:
            print(
                f"Player {view.player}> " if self.seats[1:] else "Your move> ", end="", flush=True
            )
            if not (line := lines.readline(_LONGEST_LINE)):
                return False
            if not lines.isatty():
                print(line.strip())
            text, action = line.strip().lstrip("\ufeff"), None
            command = "" if self._named(text) else text.lower().removeprefix("/")
            try:
                action = self._action(text, view) if text else None
            except InputError as error:
                if command not in _COMMANDS:
                    print(error)
            if action is not None:
                self._take(view, action)
                return True
            if command == "quit" or (command == "undo" and self.earlier):
                self.now = self.earlier.pop() if command == "undo" else self.now
                return command == "undo"
            self._answer(command, view)

    def _take(self, view: View, action: Action) -> None:
        self.earlier.append(self.now)
        memory = self.now.memories[int(view.player)]
        # An agent with a memory follows the person's turns, or its hints would be out of date.
        if jax.tree.leaves(memory):
            memory = self._ask(view, quietly=True)[1]
        self._advance(view, action, memory)

    def _answer(self, command: str, view: View) -> None:
        agent = self.agents[int(view.player)]
        if command == "hint" and agent is _NO_ADVISER:
            print("The agent plays another role, so it has no advice for yours.")
        elif command == "hint":
            given = (self._key(_AGENT), agent, view, self.now.memories[int(view.player)])
            reasons = zip(names_of(self.env, agent), _reasons(self.env, *given), strict=True)
            print(wording.hint(self.env, view, self._ask(view)[0], list(reasons)))
        elif command in _COMMANDS:
            said = {"undo": "There is no move of yours to take back.", "help": _HELP}
            print(said.get(command) or wording.moves(self.env, view, briefly=False))

    def _named(self, text: str) -> list[int]:
        if isinstance(self.env.actions, Features):
            return []
        return notation.find_moves(self.env, self.now.state, text)

    def _action(self, text: str, view: View) -> Action:
        if isinstance(actions := self.env.actions, Features):
            numbers = [as_number(part) for part in re.split(r"[\s;]+|,\s", text)]
            if None in numbers or len(numbers) != len(actions):
                raise InputError(wording.moves(self.env, view, briefly=False))
            for number, control in zip(numbers, actions, strict=True):
                if not control.low <= number <= control.high:  # type: ignore[operator]
                    raise InputError(
                        f"Keep {control.name} from {control.low:g} to {control.high:g}."
                    )
            return jnp.array(numbers, jnp.float32)
        found = self._named(text)
        if len(found) == 1 and view.legal[found[0]]:
            return jnp.int32(found[0])
        is_move = len(found) <= 1 and notation.is_move(self.env, text)
        raise InputError(wording.refusal(self.env, view, text, is_move=is_move))


@jax.jit
def _view(env: Environment, state: State) -> View:
    player = jnp.int32(env.player(state))
    return View(env.observe(state), env.legal(state), player, ~env.done(state), state)


@jax.jit
def _step(env: Environment, state: State, action: Action, key: PRNGKeyArray) -> tuple[State, Array]:
    return env.step(state, action, key)


_choose = jax.jit(episode.ask_legally)


@jax.jit
def _reasons(
    env: Environment, key: PRNGKeyArray, agent: Agent, view: View, memory: Memory
) -> list[Array]:
    reasons = checked(agent, agent.explain_action(env, key, view, memory))
    return [one.value for one in reasons.values()]
