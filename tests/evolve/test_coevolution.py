import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Agent, Environment, Feature, Features, InputError, Role, envs, evolve
from jaxai.evolve.coevolution import generation

KEY = jax.random.key(0)


class Bids(Environment):
    """Each gains its own bid, less a tenth of the sum of the others'."""

    players: int = 2
    roles: tuple = ()

    actions, features = Features(Feature("bid")), Features("nothing")
    simultaneous, max_steps = True, 1
    num_players = property(lambda self: self.players)

    def init(self, key):
        return jnp.bool_(False)

    def transition(self, state, action, key):
        return jnp.bool_(True), 1.1 * action[:, 0] - 0.1 * action.sum()

    def done(self, state):
        return state

    def observe(self, state):
        return jnp.zeros((self.players, 1))


class Bid(Agent):
    amount: float = 0.0

    def act(self, env, key, view, memory):
        return jnp.array([self.amount]), memory


class Counts(evolve.Strategy):
    """Its champion bids the generation's number, and it reports what its rivals bid on average."""

    def start(self, key, space):
        return jnp.float32(-1), jnp.float32(0)

    def ask(self, key, state):
        return Bid(jnp.zeros(2)), state

    def tell(self, state, fitness):
        return state[0] + 1, -10 * fitness[0]

    def centre(self, state):
        return Bid(state[0])

    def metrics(self, state):
        return {"rivals": state[1]}


GAMES = {
    "itself": Bids(),
    "two roles": Bids(3, (Role("b", [0, 2]), Role("a", 1))),
    "three roles": Bids(3, (Role("c", 1), Role("a", 2), Role("b", 0))),
}


@pytest.mark.parametrize("game", GAMES)
def test_all_improve_and_the_matrix_is_their_champions_play(game):
    env, strategy = GAMES[game], evolve.GeneticAlgorithm(8)
    found = evolve.coevolve(env, KEY, Bid(), strategy, 5, episodes=2)
    seats = {role.name: role.seats for role in env.roles} or {"player": (0,)}
    bids = {n: np.array([found.champions(g)[n].amount for g in range(6)]) for n in seats}
    for name, matrix in found.matrix().items():
        others = sum(len(seats[n]) * bids[n] for n in seats if n != name or not env.roles)
        own = bids[name] * (1 - 0.1 * (len(seats[name]) - 1))
        np.testing.assert_allclose(matrix, own[:, None] - 0.1 * others, atol=1e-5)
        assert bids[name][-1] > bids[name][0]


def test_half_the_rivals_are_the_latest_champion_and_half_an_even_sample_of_all():
    keys = jax.random.split(KEY, 16)

    def rivals(hall):
        found = evolve.coevolve(Bids(), keys, Bid(), Counts(), 41, episodes=16, hall_of_fame=hall)
        return found.history["player.rivals"][:, -1].mean()

    assert rivals(0) == pytest.approx(40)
    assert rivals(8) == pytest.approx((40 + 20) / 2, abs=2)


def test_a_seed_gives_the_same_alone_and_in_a_batch_and_compiles_once(compilations):
    keys, strategy = jax.random.split(KEY, 3), evolve.OpenES(6)
    with compilations() as compiled:
        batch = evolve.coevolve(GAMES["two roles"], keys, Bid(), strategy, 4)
    assert sum(generation.advance.__name__ in name for name in compiled) == 1
    alone = evolve.coevolve(GAMES["two roles"], keys[2], Bid(), strategy, 4)
    assert alone.champions()["a"].amount == pytest.approx(batch.champions(seed=2)["a"].amount)


@pytest.mark.parametrize(
    ("env", "start", "message"),
    [
        (envs.make("cartpole"), Bid(), "has one player"),
        (GAMES["two roles"], {"a": Bid()}, "For the b, give an agent such as"),
        (GAMES["two roles"], {"a": Bid(), "b": Bid(), "c": Bid()}, "has no role 'c'"),
    ],
)
def test_a_mistake_is_named(env, start, message):
    with pytest.raises(InputError, match=message):
        evolve.coevolve(env, KEY, start, evolve.OpenES(), 1)
