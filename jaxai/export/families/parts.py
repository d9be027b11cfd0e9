"""Where an agent sits within a whole, and how its logic is asked for."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from jaxai.core.agent import Agent
from jaxai.core.environment import Environment
from jaxai.core.features import Features
from jaxai.export.form.building import Code, called
from jaxai.export.form.expressions import EVERY_ACTION, INT, NOTHING, Expression
from jaxai.export.form.from_python import call
from jaxai.export.form.program import OUTPUTS
from jaxai.export.routines import choosing

# An action's number alone, or the value of each control.
Decision = list[Expression]
Writer = Callable[[Any, Code, "Part"], Decision]


@dataclasses.dataclass(frozen=True)
class Part:
    """An agent's place in the whole.

    Attributes:
        writers: For each class of agent, what writes the statements that lead to its decision.
        env: The game as this agent sees it.
        actions: A constant for each of that game's actions or controls.
        legal: The mask of those actions.
        path: The names of the states and controls that lead here. The whole has none.
        title: The same, for people.
    """

    writers: Mapping[type, Writer]
    env: Environment
    actions: list[Expression]
    legal: Expression
    path: tuple[str, ...] = ()
    title: str = ""

    @property
    def has_controls(self) -> bool:
        """Whether the decision is of controls."""
        return isinstance(self.env.actions, Features)

    def inner(self, name: str, title: str, **changes: Any) -> "Part":
        """Return the place of one of this agent's own parts."""
        titles = ", ".join(filter(None, [self.title, title]))
        return dataclasses.replace(self, path=(*self.path, name), title=titles, **changes)

    def write(self, agent: Agent, code: Code) -> Decision:
        """Write an agent's logic into the function at hand."""
        return self.writers[type(agent)](agent, code, self)

    def write_apart(self, agent: Agent, code: Code, comment: str) -> Decision:
        """Write an agent's logic as a function of its own, and call that."""
        builder, own = code.builder, Code(code.builder)
        name, decision = builder.names.take("run", *self.path), self.write(agent, own)
        if not self.has_controls:
            own.add("return", *decision)
            return [called(builder.function(name, comment, own, INT))]
        for constant, value in zip(self.actions, decision, strict=True):
            own.assign(OUTPUTS[constant], value)
        controls = code.scratch([*self.path, "outputs"], len(decision))
        code.add("do", called(builder.function(name, comment, own, NOTHING), {OUTPUTS: controls}))
        return [controls[constant] for constant in self.actions]

    def listed(self, agent: Any, code: Code) -> int:
        """Add an agent to those that a live view shows, and return its number."""
        parts = code.builder.program.parts
        parts.append((self.title, agent))
        code.watch(len(parts) - 1, "ran", 1)
        return len(parts) - 1

    def best(self, code: Code, scores: Decision | Expression, tie: float = 0.0) -> Decision:
        """Return the first legal action of those with the highest score."""
        if isinstance(scores, list):
            each, scores = scores, code.scratch([*self.path, "scores"], len(scores))
            for constant, score in zip(self.actions, each, strict=True):
                code.assign(scores[constant], score)
        return [call(choosing.best_legal, scores, len(self.actions), self.legal, tie)]

    def made_legal(self, code: Code, action: Expression) -> Decision:
        """Return an action, or the first legal one if it is illegal."""
        if self.legal != EVERY_ACTION:
            action = action if action.operator == "variable" else code.let("action", action)
            with code.block("if", ~call(choosing.allows, self.legal, action)):
                code.assign(action, call(choosing.first_legal, self.legal, len(self.actions)))
        return [action]
