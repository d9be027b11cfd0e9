"""Tree search over a learned model, which is called once a simulation for the whole batch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from jaxai.core import pytrees
from jaxai.core.environment import Environment
from jaxai.core.errors import InputError
from jaxai.core.execution import loops, packing, prng
from jaxai.core.execution.tables import read_before_writing, write
from jaxai.search.evaluators import rescaled
from jaxai.search.faults import Faults, report
from jaxai.search.tree import Tree
from jaxai.search.tree_search import nodes, phases
from jaxai.search.tree_search.action_selection import ActionSelection
from jaxai.search.tree_search.agent import MCTS
from jaxai.search.tree_search.nodes import Edge, GrowingTree
from jaxai.search.tree_search.running import drawn_noise

_MODEL = 8


class RootFnOutput(NamedTuple):
    """What a model makes of a batch of positions. mctx's class of this name serves too."""

    prior_logits: Float[Array, "batch actions"]
    value: Float[Array, " batch"]
    embedding: PyTree


class RecurrentFnOutput(NamedTuple):
    """What a model predicts of a batch of actions. mctx's class of this name serves too.

    An action is worth `reward + discount * value`. So `discount` is 0 where the game ends, and
    negative where the other player moves next.
    """

    reward: Float[Array, " batch"]
    discount: Float[Array, " batch"]
    prior_logits: Float[Array, "batch actions"]
    value: Float[Array, " batch"]


class Summary(NamedTuple):
    """The roots' statistics. `value` is the mean of a root's own value and of all its returns."""

    visit_counts: Int[Array, "*batch actions"]
    visit_probs: Float[Array, "*batch actions"]
    value: Float[Array, "*batch"]
    qvalues: Float[Array, "*batch actions"]


class Latent(NamedTuple):
    """A node's state in a model's tree."""

    embedding: PyTree
    depth: Int[Array, ""]


class ModelTree(Tree):
    """A batch of trees whose states have an `embedding` and a `depth`."""

    def summary(self) -> Summary:
        """Return the roots' statistics, under mctx's names."""
        assert self.estimates is not None
        visits, values = self.visits[..., Tree.ROOT, :], self.values[..., Tree.ROOT, :]
        count = visits.sum(-1)
        value = (self.estimates[..., Tree.ROOT] + (visits * values).sum(-1)) / (count + 1)
        return Summary(visits, visits / jnp.maximum(count, 1)[..., None], value, values)


class PolicyOutput(NamedTuple):
    """What a search over a model returns.

    Attributes:
        action: The action to play, or -1 if all are invalid.
        action_weights: The policy to train toward.
        search_tree: A `Tree` for each root, with a `summary()` as in mctx.
    """

    action: Int[Array, " batch"]
    action_weights: Float[Array, "batch actions"]
    search_tree: ModelTree


class _Nodes(Environment):
    """What a tree asks of its states. The deepest count as ends, though they keep their values."""

    actions: tuple[str, ...]
    max_depth: int

    def done(self, state: Latent) -> Bool[Array, ""]:
        return state.depth >= self.max_depth

    init = transition = observe = None  # type: ignore[assignment]


def search(
    key: PRNGKeyArray,
    root: RootFnOutput,
    step: Callable[[PRNGKeyArray, Array, PyTree], tuple[RecurrentFnOutput, PyTree]],
    legal: Bool[Array, "batch actions"],
    max_depth: int,
    settings: MCTS,
) -> PolicyOutput:
    """Grow a tree from each root in lockstep, with the budget and the rules of `settings`."""
    (count, actions), budget = legal.shape, settings.num_simulations
    assert isinstance(budget, int)
    env = _Nodes(tuple(map(str, range(actions))), max_depth)
    root = pytrees.strongly_typed(lax.stop_gradient(root))

    def start(
        key: PRNGKeyArray, root: RootFnOutput, legal: Array
    ) -> tuple[phases.Search, GrowingTree]:
        state = Latent(root.embedding, jnp.int32(0))
        tree = nodes.rooted_at(env, state, budget + 1, {"priors", "estimates"})
        children = jnp.where(legal, Tree.UNEXPANDED, Tree.ILLEGAL)
        tree = tree.replace(
            children=write(tree.children, children, Tree.ROOT), faults=Faults.none()
        )
        leaf = nodes.Leaf(state, jnp.zeros(1), jnp.int32(Tree.ROOT))
        tree = phases.keep(env, tree, leaf, _judgement(root, legal), legal.any())
        own_key = prng.subkey(key, 0, phases.ACTION_SELECTION)
        rules = (
            settings.tree_policy,
            settings.normalise,
            drawn_noise(settings.root_noise, key, legal),
        )
        selection = ActionSelection.of(env, own_key, *rules, tree, jnp.int32(budget))
        one = phases.Search(env, key, selection, None, jnp.float32(1), None, None, None)  # type: ignore[arg-type]
        growing = phases.begin(one, tree, fresh=True)
        return one, growing.replace(discounts=jnp.zeros(len(tree.parent), jnp.float32))

    def simulate(trees: GrowingTree, number: Array) -> tuple[GrowingTree, None]:
        edges, above = jax.vmap(_select, (0, 0, None))(searches, trees, number)
        answer = step(prng.subkey(key, number, _MODEL), edges.action, above.embedding)
        output, embedding = _checked(lax.stop_gradient(answer), legal.shape, above.embedding)
        below = Latent(embedding, above.depth + 1)
        parts = (searches, trees, edges, below, output, legal.any(1))
        return jax.vmap(_back_up, (*[0] * len(parts), None))(*parts, number), None

    def conclude(one: phases.Search, tree: GrowingTree) -> PolicyOutput:
        plain = tree.plain()
        action, policy = one.selection.conclusion(plain, settings.final_choice)
        action = jnp.where(plain.edges().legal.any(), action, Tree.NONE)
        tables = nodes.tables_of(plain.replace(chosen=action))
        return PolicyOutput(action, policy, ModelTree(**tables))

    searches, trees = jax.vmap(start)(prng.item_keys(key, count), root, legal)
    trees, _ = loops.scan(simulate, trees, jnp.arange(budget, dtype=jnp.int32))
    found = jax.vmap(conclude)(searches, trees)
    report(found.search_tree.faults)
    return found


def _select(one: phases.Search, tree: GrowingTree, number: Array) -> tuple[Edge, Latent]:
    key = prng.subkey(one.key, number, phases.SELECTION)
    edge, _ = phases.select(one, key, tree, one.selection.root_action(tree, number))
    return edge, packing.unpack(read_before_writing(tree.states, edge.node))


def _back_up(
    one: phases.Search,
    tree: GrowingTree,
    edge: Edge,
    state: Latent,
    output: RecurrentFnOutput,
    wanted: Bool[Array, ""],
    number: Array,
) -> GrowingTree:
    assert tree.discounts is not None
    discounts = tree.discounts
    tree, leaf = nodes.attach(one.env, tree, edge, (state, output.reward[None]), wanted)
    judgement = _judgement(output, jnp.ones(len(one.env.actions), bool))
    tree = phases.keep(one.env, tree, leaf, judgement, wanted)
    tree = tree.replace(discounts=write(discounts, output.discount, leaf.row))
    key, one = (
        prng.subkey(one.key, number, phases.SELECTION),
        one._replace(discount=output.discount),
    )
    return phases.backpropagate(one, key, tree, edge, leaf, judgement[1], wanted)


def _judgement(output: RootFnOutput | RecurrentFnOutput, legal: Array) -> phases.Judgement:
    priors = jax.nn.softmax(jnp.where(legal, jnp.float32(output.prior_logits), -jnp.inf))
    value = jnp.float32(output.value)[None]
    unusable = ~jnp.isfinite(value[0] + priors.sum())
    return rescaled(priors, legal), value, Faults.none()._replace(values=unusable)


def require_shapes(source: str, output: Any, shapes: dict[str, tuple[int, ...]]) -> None:
    """Refuse a model's output unless it has these fields, with these shapes."""
    for name, shape in shapes.items():
        found = jnp.shape(getattr(output, name)) if hasattr(output, name) else "nothing"
        if found != shape:
            raise InputError(f"{source} must give `{name}` the shape {shape}, not {found}.")


def _checked(
    answer: Any, shape: tuple[int, ...], before: PyTree
) -> tuple[RecurrentFnOutput, PyTree]:
    if type(answer) not in (tuple, list) or len(answer) != 2:
        raise InputError("recurrent_fn must return (RecurrentFnOutput(...), next_embedding).")
    output, embedding = answer
    shapes = dict.fromkeys(RecurrentFnOutput._fields, shape[:1]) | {"prior_logits": shape}
    require_shapes("recurrent_fn", output, shapes)
    old, new = ([jnp.shape(leaf) for leaf in jax.tree.leaves(e)] for e in (before, embedding))
    if old != new or not pytrees.same_structure(before, embedding):
        raise InputError(
            f"recurrent_fn turns the embedding from the shapes {old} into {new}. Keep those, and "
            "its structure."
        )
    embedding = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), embedding, before)
    return RecurrentFnOutput(*(jnp.float32(getattr(output, name)) for name in shapes)), embedding
