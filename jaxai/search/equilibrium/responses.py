"""The best response to an agent, and how much that wins."""

from jaxtyping import PRNGKeyArray

from jaxai.core.environment import Environment
from jaxai.core.episode import Agents
from jaxai.search.equilibrium.frequencies import frequencies
from jaxai.search.equilibrium.listing import MAX_HISTORIES, game_tree
from jaxai.search.equilibrium.policy_table import PolicyTable, table_of


def exploitability(
    env: Environment,
    agent: Agents,
    *,
    samples: int | None = None,
    key: PRNGKeyArray | None = None,
    max_histories: int = MAX_HISTORIES,
) -> float:
    """Return what a best response wins from an agent, as the mean over both seats.

    That is NashConv / 2, which is 0 just at a Nash equilibrium. It is exact for `RandomAgent`, a
    `PolicyTable`, and any agent whose moves don't depend on its key. Of other agents the moves are
    counted, and the best response also exploits the noise in those counts, so on average the figure
    is too high. The game is listed on the host, so this function can't be traced.

    Args:
        env: A zero-sum game for two with perfect recall. If `init` uses its key it must list its
            `deals`, and if it is stochastic, its `outcomes`.
        agent: One for both seats, or one for each. One whose moves or memory depend on what
            `view.state` hides from it is refused.
        samples: How many keys the agent gets at each information state. By default, from 128 to
            65,536: enough for 8 million moves in all, or 16,384 of an agent that reads the state,
            as searches do.
        key: The source of those keys. By default, `jax.random.key(0)`.
        max_histories: A game that has more is refused.

    >>> from jaxai import RandomAgent, envs
    >>> round(exploitability(envs.make("kuhn_poker"), RandomAgent()), 6)
    0.458333
    """
    tree = game_tree(env, max_histories, "Exploitability")
    (counts,), _ = frequencies(env, tree, agent, key, samples)
    return tree.form.exploitability(tree.form.normalised(counts))


def best_response(
    env: Environment,
    agent: Agents,
    *,
    samples: int | None = None,
    key: PRNGKeyArray | None = None,
    max_histories: int = MAX_HISTORIES,
) -> PolicyTable:
    """Return the agent that wins most from another, in either seat.

    It sees only its own view, and among equally good actions plays the first. The arguments are
    those of `exploitability`. Where that samples, this is the best response to the counted moves.
    """
    tree = game_tree(env, max_histories, "A best response")
    (counts,), _ = frequencies(env, tree, agent, key, samples)
    best, _ = tree.form.best_response(tree.form.normalised(counts))
    return table_of(env, *tree.form[:3], best)
