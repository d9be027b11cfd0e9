"""Planners as a config names them. Their keys are the fields of the Python classes."""

import dataclasses
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import jax
import pydantic

from jaxai import learn, search
from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError
from jaxai.lab.config.agents.base import AnyAgent, default_kind
from jaxai.lab.config.agents.saved import Saved
from jaxai.lab.config.networks import OwnNetwork, asks_for_game
from jaxai.lab.config.parts import OwnPart, Part, one_of
from jaxai.lab.config.settings import Count, Share
from jaxai.networks import factories

_Natural, _Amount = pydantic.NonNegativeInt, pydantic.NonNegativeFloat
_TYPES: Any = {int: Count, int | None: Count | None, float: _Amount, float | None: _Amount | None}


class _Fields(Part):
    """A section whose keys are all passed to a class, with any parts among them built."""

    makes: ClassVar[type]

    def build(self) -> Any:
        return self._make(lambda part: part.built)

    def built_for(self, env: Environment) -> Any:
        return self._make(lambda part: part.built_for(env))

    def _make(self, build: Callable[[Part], Any]) -> Any:
        given = {name: build(value) if isinstance(value, Part) else value for name, value in self}
        return self.makes(**{name: value for name, value in given.items() if name != "kind"})


def _section(made: Any, about: str = "", base: Any = _Fields, **special: Any) -> type[Part]:
    """Return the section for a class. `special` has a type and a default for some of its fields."""
    fields = [field for field in dataclasses.fields(made) if field.name != "keep_tree"]
    keys: dict[str, Any] = {f.name: (_TYPES.get(f.type, f.type), f.default) for f in fields}
    keys |= {"discount": (Share, made.discount)} if "discount" in keys else {}
    section = pydantic.create_model(made.__name__, __base__=base, __doc__=about, **keys | special)
    section.makes = made
    return section


class PlainRule(Part):
    """A rule with no parameters, such as `search.most_visits`."""

    def build(self) -> Any:
        return getattr(search, self.kind)


class SavedEvaluator(Saved):
    """An evaluator from a file, or that of a saved search, such as self-play's agent."""

    stand_in = search.Rollouts()

    def checked(self, found: Any) -> search.Evaluator:
        if not isinstance(evaluator := getattr(found, "evaluator", found), search.Evaluator):
            raise InputError(
                f"{self.file} holds a {type(found).__name__}, which has no evaluator. To let it "
                "play the rollouts, write {kind: rollouts, agent: {kind: saved, file: ...}}."
            )
        return evaluator


class OwnEvaluator(OwnPart):
    """A user's evaluator. A factory of one, or of its network, may ask for the game and a key."""

    def build(self) -> Any:
        return super().build() if self._factory() is None else search.Rollouts()

    def built_for(self, env: Environment) -> Any:
        if (factory := self._factory()) is None:
            return self.built
        key, hidden = jax.random.key(0), learn.SelfPlay.hidden
        wanted = factories.wanted(env, env.features, True, hidden, len(env.actions))
        made = factories.called(factory, wanted, key, {})[0]
        is_ready = isinstance(made, search.Evaluator)
        return made if is_ready else learn.policy_value(env, key, factory, hidden)

    def _factory(self) -> Any:
        if not asks_for_game(self):
            return None
        return OwnNetwork.model_validate(self.model_dump()).built


class ValueIteration(Part):
    """Plays a small game perfectly, from a table of all its states."""

    discount: Share = 1.0
    max_states: Count = 1_000_000

    def build(self) -> None:
        """There is no table until the game is known."""

    def built_for(self, env: Environment) -> Agent:
        return search.value_iteration(env, discount=self.discount, max_states=self.max_states)


_BANDIT_RULES = {
    "ucb1": _section(search.UCB1),
    "puct": _section(search.PUCT, untried_value=(float, search.PUCT.untried_value)),
    "epsilon_greedy": _section(search.EpsilonGreedy),
    "softmax": _section(search.Softmax),
    "fewest_visits": PlainRule,
}
TREE_POLICIES = _BANDIT_RULES | {
    "gumbel": _section(search.Gumbel),
    "rave": _section(search.RAVE),
    "regret_matching": _section(search.RegretMatching),
}
_PLAYOUT: Any = {"agent": (AnyAgent, default_kind("random")), "max_steps": (_Natural | None, None)}
EVALUATORS = {"rollouts": _section(search.Rollouts, **_PLAYOUT), "saved": SavedEvaluator}

AnyBanditRule = Annotated[Part, one_of(_BANDIT_RULES, default="ucb1")]
AnyTreePolicy = Annotated[Part, one_of(TREE_POLICIES, default="ucb1")]
_FINAL_CHOICES = dict.fromkeys(["highest_value", "most_visits"], PlainRule)
AnyFinalChoice = Annotated[
    Part, one_of({**_FINAL_CHOICES, "temperature": _section(search.Temperature)})
]
AnyNoise = Annotated[Part, one_of({"dirichlet": _section(search.Dirichlet)}, default="dirichlet")]
AnyEvaluator = Annotated[Part, one_of(EVALUATORS, OwnEvaluator, default="rollouts")]

_WIDENING = _section(search.Widening, agent=_PLAYOUT["agent"])
AnyWidening = Annotated[Part, one_of({"widening": _WIDENING}, default="widening")]
_ANY_WORLD: Any = {"widening": (AnyWidening | None, None), "others": (AnyAgent | None, None)}

_ROLLOUTS, _OPTIONAL = (AnyEvaluator, default_kind("rollouts")), (AnyEvaluator | None, None)
_MINIMAX = _section(search.Minimax, "Minimax with alpha-beta pruning.", evaluator=_OPTIONAL)
KINDS: dict[str, type[Part]] = {
    "mcts": _section(
        search.MCTS,
        "Monte-Carlo tree search, by default UCT.",
        num_simulations=(_Natural | None, None),
        tree_policy=(AnyTreePolicy, default_kind("ucb1")),
        evaluator=_ROLLOUTS,
        final_choice=(AnyFinalChoice, default_kind("highest_value")),
        root_noise=(AnyNoise | None, None),
        **_ANY_WORLD,
    ),
    "flat_monte_carlo": _section(
        search.FlatMonteCarlo,
        "Averages rollouts after each first move, with no tree.",
        num_simulations=(_Natural, search.FlatMonteCarlo.num_simulations),
        policy=(AnyBanditRule, default_kind("fewest_visits")),
        evaluator=_ROLLOUTS,
        **_ANY_WORLD,
    ),
    "minimax": _MINIMAX,
    "expectimax": _section(
        search.Expectimax, "Looks at every move and every outcome of chance.", evaluator=_OPTIONAL
    ),
    "sparse_sampling": _section(
        search.SparseSampling,
        "Looks at every move and a few sampled outcomes of each.",
        _MINIMAX,  # stored runs have the keys in its order
        evaluator=_OPTIONAL,
    ),
    "hindsight": _section(
        search.Hindsight,
        "Solves sampled worlds with full knowledge, and averages.",
        planner=(AnyAgent, default_kind("minimax")),
    ),
    "value_iteration": ValueIteration,
}
