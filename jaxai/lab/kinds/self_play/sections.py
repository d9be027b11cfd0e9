"""The sections of a self-play config: its searches, its schedule and its loss."""

from collections.abc import Callable
from typing import Annotated, Any

import optax
import pydantic

from jaxai import search
from jaxai.lab.config.agents.base import default_kind
from jaxai.lab.config.agents.search import AnyFinalChoice, AnyNoise, AnyTreePolicy
from jaxai.lab.config.parts import Part, one_of
from jaxai.lab.config.settings import Count, Settings, Share


class Search(Settings):
    """The keys of a search whose evaluator is the network."""

    num_simulations: pydantic.NonNegativeInt = 16
    tree_policy: AnyTreePolicy = default_kind("gumbel")
    final_choice: AnyFinalChoice = default_kind("most_visits")
    root_noise: AnyNoise | None = None
    normalise: bool = False
    solver: bool = False
    leaves: Count = 1

    def guided(self, evaluator: Any, discount: float) -> search.MCTS:
        """Return the agent."""
        rules = (self.tree_policy.built, evaluator, self.final_choice.built)
        options = self.model_dump(include={"normalise", "solver", "leaves"})
        noise = self.root_noise.built if self.root_noise else None
        return search.MCTS(self.num_simulations, *rules, discount, root_noise=noise, **options)


class Player(Search):
    """The search that is tested and saved."""

    num_simulations: pydantic.NonNegativeInt = 64
    tree_policy: AnyTreePolicy = default_kind("puct")


class Cosine(Part):
    """The rate rises over `warmup` iterations, and falls to `final_share` of it by `iterations`."""

    iterations: Count
    warmup: pydantic.NonNegativeInt = 0
    final_share: Share = 0.0

    def build(self) -> Callable[..., Any]:
        if self.warmup >= self.iterations:
            raise ValueError("warmup must be less than the schedule's iterations.")
        return optax.warmup_cosine_decay_schedule(
            0, 1, self.warmup, self.iterations, self.final_share
        )


AnySchedule = Annotated[Part, one_of({"cosine": Cosine}, default="cosine")]
AnyLoss = Annotated[Part, one_of({})]
