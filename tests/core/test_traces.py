"""What a rollout's trace says, against each family's own answers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxai
from jaxai import Feature, InputError, Labelled, envs, fuzzy, machines, networks, search, trees

KEY = jax.random.key(0)
FORAGER, GAME = envs.make("forager", max_steps=120), envs.make("tic_tac_toe")
WAYS = [("Gather", "Shelter", "raininess > 0.5"), ("Shelter", "Gather", "time_in_state >= 5")]
STATES = {"Gather": "gather_food", "Shelter": "go_home"}


def traced(env, agents, count=2):
    return jaxai.rollout(env, KEY, agents, count, trace=True)


def test_a_trace_changes_no_episode_and_has_a_row_for_each_move():
    agents = [search.MCTS(16), jaxai.RandomAgent()]
    plain, episodes = jaxai.rollout(GAME, KEY, agents, 3, record=True), traced(GAME, agents, 3)
    assert plain.trace is None and np.array_equal(plain.steps.action, episodes.steps.action)
    frame = episodes.trace.frame()
    assert frame.groupby("episode").size().tolist() == episodes.lengths.tolist()
    played = np.asarray(episodes.steps.action)[frame.episode, frame.step]
    assert frame.action.tolist() == [GAME.actions[action] for action in played]
    visits = frame.filter(like="visits ")
    searched = (frame.player == 0) & (frame.step < 8)  # a forced move needs no search
    assert (visits[searched].sum(axis=1) == 16).all()
    assert visits[frame.player == 1].isna().all(axis=None)
    assert all(visits.loc[n, f"visits {row.action}"] > 0 for n, row in frame[searched].iterrows())
    paid = frame.groupby(["episode", "player"]).reward.sum().unstack()
    assert paid.to_numpy().tolist() == episodes.returns.tolist() and paid.min(axis=None) == -1
    assert len(episodes.trace.frame(-1)) == episodes.lengths[-1]


def test_a_machines_states_and_transitions_follow_its_rules():
    frame = traced(FORAGER, machines.StateMachine(STATES, WAYS), 1).trace.frame()
    assert frame.transition.notna().sum() > 4
    for _, own in frame.groupby("player"):
        state, time = "Gather", 0
        for row in own.itertuples():
            leaves = row.raininess > 0.5 if state == "Gather" else time >= 5
            assert isinstance(row.transition, str) == leaves
            if leaves:
                assert row.transition.startswith(state)
                state, time = "Shelter" if state == "Gather" else "Gather", 0
            assert (row.state, row.time_in_state) == (state, time)
            time += 1


def test_a_rules_strength_is_that_of_what_was_seen():
    rain = fuzzy.Variable("raininess", 0, 1, ["dry", "wet"])
    outputs = [fuzzy.Output(name, 0, 1, {"yes": 1}) for name in FORAGER.actions]
    rules = [
        "if raininess is wet then go_home is yes",
        "if raininess is dry then gather_food is yes",
    ]
    module = fuzzy.Module([rain], outputs, "\n".join(rules))
    frame = traced(FORAGER, module, 1).trace.frame()
    wet = np.asarray(rain.sets["wet"](jnp.array(frame.raininess)))
    assert np.ptp(wet) > 0.1
    np.testing.assert_allclose(frame.filter(like=rules[0]).iloc[:, 0], wet, atol=1e-6)


def test_a_nested_trees_path_is_given_only_while_it_acts():
    branches = {"raininess <= 0.25": "gather_food", "raininess > 0.25": "go_home"}
    tree = trees.build(branches, jaxai.Features(Feature("raininess")))
    frame = traced(FORAGER, machines.StateMachine(STATES | {"Gather": tree}, WAYS), 1).trace.frame()
    paths, acts = frame["Gather.path"], frame.state == "Gather"
    assert paths[~acts].isna().all() and acts.any() and not acts.all()
    assert paths[acts].str.contains("<=").tolist() == (frame.raininess[acts] <= 0.25).tolist()


def test_a_networks_outputs_give_its_controls_with_its_memory():
    env = envs.make("cartpole", max_steps=20)
    frame = traced(env, networks.policy(env, KEY, network=networks.rnn)).trace.frame()
    assert frame.filter(like="output ").idxmax(axis=1).tolist() == list("output " + frame.action)


class Moody(jaxai.Agent):
    reasons: object = None

    def act(self, env, key, view, memory):
        return view.legal.argmax(), memory

    def explain_action(self, env, key, view, memory):
        left = view.legal.sum()
        if self.reasons:
            return self.reasons()
        return {"step": left, "mood": Labelled(left % 2, ("calm", "=cross"))}


def test_a_users_agent_adds_its_own_reasons():
    frame = traced(GAME, Moody(), 1).trace.frame()
    assert frame["step (reason)"].tolist() == list(9 - frame.step)
    assert frame.mood.tolist()[:2] == ["=cross", "calm"]


@pytest.mark.parametrize(("reasons", "message"), [("why", "dict"), ({"why": "rain"}, "Labelled")])
def test_reasons_that_arent_numbers_are_refused(reasons, message):
    with pytest.raises(InputError, match=f"Moody.explain_action.*{message}"):
        traced(GAME, Moody(lambda: reasons))


def test_a_drawn_tree_has_priors_and_marks_the_move():
    priors = jnp.arange(1, 10) / 45
    options = {"tree_policy": search.PUCT(), "evaluator": lambda state: (priors, 0.0)}
    found = search.mcts(GAME, KEY, GAME.init(KEY), 32, keep_tree=True, **options)
    (line,) = (line for line in found.tree.draw(GAME, depth=1).splitlines() if "chosen" in line)
    assert GAME.actions[int(found.action)] in line
    assert f"prior {priors[found.action]:.2f}" in line
