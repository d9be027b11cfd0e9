"""Decision trees as a config names them."""

import json
from typing import Any

import pydantic
from jaxtyping import PRNGKeyArray

from jaxai import trees
from jaxai.core.agent import Agent, Memory, View
from jaxai.core.environment import Action, Environment
from jaxai.core.features import Feature, Features
from jaxai.core.traces.reasons import Reasons
from jaxai.files.documents import map_values, unspelled
from jaxai.lab.config.parts import Part
from jaxai.lab.config.settings import File, fault


class WrittenTree(Agent):
    """Branches or rules, which become a tree once the game's features are known."""

    branches: str  # as JSON, since an agent's structure can't be a dict
    rules: str | None
    feedback: str | None
    sample: bool

    def tree(self, env: Environment) -> trees.DecisionTree:
        features, actions = env.features, None if isinstance(env.actions, Features) else env.actions
        if self.feedback is not None and self.feedback not in features and actions:
            features = Features(*features, Feature(self.feedback, labels=actions))
        fields: dict[str, Any] = {"sample": self.sample, "feedback": self.feedback}
        if self.rules is not None:
            return trees.from_rules(self.rules, features, actions, **fields)
        return trees.build(json.loads(self.branches), features, actions, **fields)

    def init(self, env: Environment, key: PRNGKeyArray) -> Memory:
        return self.tree(env).init(env, key)

    def act(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> tuple[Action, Memory]:
        return self.tree(env).act(env, key, view, memory)

    def explain_action(
        self, env: Environment, key: PRNGKeyArray, view: View, memory: Memory
    ) -> Reasons:
        return self.tree(env).explain_action(env, key, view, memory)


class Tree(Part):
    """A decision tree from a file, or written here as branches or rules over a game's features."""

    kind: str = "tree"
    file: File | None = None
    tree: dict[str, Any] | str | None = None
    rules: str | list[str] | None = None
    feedback: str | None = None
    sample: bool = False

    @pydantic.field_validator("tree", mode="before")
    @classmethod
    def _answers_as_typed(cls, content: Any) -> Any:
        """Make text of an answer such as 007, which as a number would lose its spelling."""
        return map_values(lambda one: one if unspelled(one) is one else str(one), content)

    def build(self) -> Agent:
        if [self.file, self.tree, self.rules].count(None) != 2:
            raise fault("Give one of `file`, `tree` and `rules`.")
        if self.file is None:
            rules = "\n".join(self.rules) if isinstance(self.rules, list) else self.rules
            branches = json.dumps(self.tree, default=str, skipkeys=True)
            return WrittenTree(branches, rules, self.feedback, self.sample)
        if self.feedback is not None:
            raise fault("Put this key in the tree's own file.", "feedback")
        model = trees.load(self.file)
        if self.sample and isinstance(model, trees.Forest):
            return trees.Forest(model.trees.replace(sample=True))
        return model.replace(sample=True) if self.sample else model

    def built_for(self, env: Environment) -> Agent:
        return self.built.tree(env) if isinstance(self.built, WrittenTree) else self.built
