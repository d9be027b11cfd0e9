import io
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import (
    Agent,
    InputError,
    RandomAgent,
    Role,
    envs,
    evolve,
    lab,
    learn,
    networks,
    rollout,
    search,
    trees,
)
from tests import games
from tests.games import Penalty
from tests.lab.result_keys import assert_keys_kept

KEY, GAME, RANDOM = jax.random.key(0), Penalty(), RandomAgent()
OWN = f"{games.__file__}:Penalty"


class Follows(Agent):
    """Goes right, which is its role's action 0, if its role's only feature is positive."""

    def act(self, env, key, view, memory):
        assert len(env.features) == 1 and len(env.actions) == 2
        return jnp.int32(view.observation[0] <= 0), memory


def declaring(**attributes):
    return type("Own", (Penalty,), attributes)()


def pays_one(self, state, action, key):
    return state + 1, 1.0


def test_one_reward_for_several_players_is_not_silent():
    with pytest.warns(UserWarning, match="pays one reward"):
        assert (
            rollout(declaring(transition=pays_one, roles=()), KEY, RANDOM, 1).returns == 2
        ).all()


def test_an_agent_sees_and_plays_only_its_roles_features_and_actions():
    played = rollout(GAME, KEY, {"keeper": Follows(), "kicker": Follows()}, 32, trace=True)
    right = np.asarray(played.steps.state[:, 0, 0] > 0)
    np.testing.assert_array_equal(played.steps.action, np.stack([right, 2 + right], 1))
    assert (played.returns == np.array([1, 2])).all() and not played.illegal_moves.any()
    assert len(played.trace.frame()) == 64


def test_an_index_that_the_role_lacks_is_illegal():
    class Third(Agent):
        def act(self, env, key, view, memory):
            return jnp.int32(2), memory

    played = rollout(GAME, KEY, Third(), 8, record=True)
    assert played.illegal_moves.all() and (played.steps.action // 2 == np.arange(2)).all()


def test_a_planner_gets_the_whole_game():
    played = rollout(GAME, KEY, {"kicker": search.MCTS(32), "keeper": Follows()}, 8)
    assert (played.returns[:, 0] == 1).all()


@pytest.mark.parametrize(("role", "best"), [("kicker", 1), ("keeper", 2)])
@pytest.mark.slow
def test_evolution_and_distillation_keep_to_the_role(role, best):
    view = envs.as_role(GAME, role)
    task = evolve.Play(GAME, 16, RANDOM, role=role)
    found = evolve.run(task, KEY, networks.policy(view, KEY, ()), evolve.CMAES(16), 15)
    assert 0.9 * best < found.fitness <= best
    taught = learn.distill(GAME, KEY, Follows(), 2, opponent=RANDOM, role=role, rounds=1)
    assert (taught.tree.features, taught.tree.actions) == (view.features, view.actions)
    assert np.asarray(trees.predict(taught.tree, np.float32([[0.9], [-1]]))).tolist() == [0, 1]
    assert 0.9 * best < taught.returns[0] <= best
    rules = learn.fit_rules(GAME, KEY, Follows(), opponent=RANDOM, role=role, episodes=128)
    played = rollout(GAME, KEY, {"kicker": RANDOM, "keeper": RANDOM, role: rules}, 128)
    assert played.returns[:, best - 1].mean() > 0.9 * best


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: evolve.Play(GAME, opponent=RANDOM), "Name the agent's `role`: kicker, keeper"),
        (lambda: evolve.Play(GAME, role="keeper"), "`opponent`.* to play the kicker"),
        (lambda: evolve.Play(GAME, 1, RANDOM, role="keper"), "Did you mean 'keeper'"),
        (lambda: evolve.Play(GAME, 1, {"keeper": RANDOM}, role="keeper"), "the agent's own"),
        (lambda: evolve.Play(envs.make("cartpole"), role="pole"), "has no roles"),
        (lambda: learn.distill(GAME, KEY, RANDOM, opponent=RANDOM), "Name the agent's `role`"),
        (lambda: rollout(GAME, KEY, {"kicker": RANDOM}, 1), "No agent has the role 'keeper'"),
        (lambda: rollout(GAME, KEY, networks.policy(GAME, KEY), 1), "Penalty's k.* has no feature"),
        (lambda: rollout(envs.as_role(GAME, "keeper"), KEY, RANDOM, 1), "in Penalty itself"),
        (lambda: rollout(declaring(transition=pays_one), KEY, RANDOM, 1), "pays one reward"),
        (lambda: envs.as_role(declaring(features=("wind", "ball")), "keeper"), "jaxai.Features"),
        (lambda: rollout(declaring(simultaneous=True), KEY, RANDOM, 1), r"Return \(2, 2\)"),
        (lambda: envs.check(declaring(roles=(Role("a", 0),))), "each seat from 0 to 1"),
        (lambda: envs.check(declaring(roles=(Role("a", 0), Role("a", 1)))), "the same name"),
        (lambda: envs.check(declaring(roles=(Role("a", [0, 1], "wnd"),))), "Did you mean 'wind'"),
        (
            lambda: envs.check(declaring(legal=lambda self, state: jnp.ones(4, bool))),
            "allows 'dive_left' to the role 'kicker'",
        ),
    ],
)
def test_a_mistake_with_roles_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_game_may_use_the_name_for_something_else():
    game = declaring(roles=("kicker", "keeper"))
    assert len(evolve.Play(game, opponent=RANDOM).tables()) == 2
    with pytest.warns(UserWarning, match="roles is ignored"):
        envs.check(game)


def test_a_tournament_gives_role_against_role(tmp_path):
    (config := tmp_path / "cup.yaml").write_text(
        f"""
kind: tournament
environment: {OWN}
games: 400
agents:
  left_foot: {{kind: tree, tree: shoot_left}}
  reader: {{kind: tree, rules: ["if ball > 0 then dive_right", "if ball <= 0 then dive_left"]}}
  right_hand: {{kind: tree, tree: dive_right}}
  anyone: random
"""
    )
    found = lab.run(config, out=tmp_path / "run", progress=False).summary
    assert_keys_kept(tmp_path / "run", "a tournament with roles")
    rows = {(r["role"], r["agent"], r["opponent"]): r["mean_return"] for r in found["pairings"]}
    assert len(rows) == 2 * 2 * 3
    assert (
        rows["keeper", "reader", "anyone"] == 2 and rows["keeper", "right_hand", "left_foot"] == 0
    )
    keepers = [row["agent"] for row in found["standings"] if row["role"] == "keeper"]
    assert keepers == ["reader", "anyone", "right_hand"]
    with pytest.raises(InputError, match=r"agents\.reader.*no feature 'ball'"):
        lab.run(config, ["roles={kicker: [reader]}"], out=tmp_path / "other", progress=False)


def test_a_person_plays_one_role_against_an_agent_for_the_other(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"hint\nshoot_left\n")))
    done = command("play", OWN, "--agent", "{kind: tree, tree: dive_left}")
    assert done.status == 0 and "no advice" in done.out and "plays dive_left" in done.out
