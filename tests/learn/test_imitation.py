import jax
import numpy as np
import pytest

from jaxai import Agent, Features, InputError, RandomAgent, envs, evolve, fuzzy, learn, rollout
from jaxai.fuzzy.induction.learning import errors_of
from jaxai.learn.imitation import recorded
from tests.export.tools import assert_agrees

KEY = jax.random.key(0)
POLE = envs.make("cartpole")


class Linear(Agent):
    """Its controls, or the sign that picks its action, are linear in what it sees."""

    weights: np.ndarray

    def act(self, env, key, view, memory):
        value = self.weights @ view.observation
        return value if isinstance(env.actions, Features) else (value > 0).astype(int), memory


class First(Agent):
    def act(self, env, key, view, memory):
        return view.legal.argmax(), memory


BALANCER = Linear(np.float32([0, 0, 3, 1]))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["wang_mendel", "anfis"])
def test_rules_learned_from_play_act_like_the_teacher_and_evolve(method):
    module = learn.fit_rules(POLE, KEY, BALANCER, method, max_inputs=2, examples=1000)
    assert list(module.inputs) == ["angle", "spin"]
    fresh = recorded(POLE, jax.random.key(1), BALANCER, ["angle", "spin"], 32)
    assert errors_of(module, fresh).accuracy > 0.8
    random, own = (rollout(POLE, jax.random.key(1), one, 32) for one in (RandomAgent(), module))
    assert own.returns.mean() > 5 * random.returns.mean()
    assert_agrees(module, POLE, languages=["c"])
    if method == "wang_mendel":
        evolved = evolve.run(POLE, KEY, module, evolve.GeneticAlgorithm(population_size=4), 1)
        assert evolved.champion.structure == module.structure and evolved.fitness > 100


@pytest.mark.slow
def test_continuous_controls_are_learned_from_a_crowd():
    env = envs.make("space_fist")
    weights = np.outer([5e-4, -2e-4, 1e-4], np.array(env.features.names) == "distance")
    module = learn.fit_rules(
        env, KEY, Linear(np.float32(weights)), "anfis", inputs="distance", episodes=2, examples=500
    )
    distance = module.inputs["distance"]
    values = np.linspace(distance.low, distance.high, 9)
    expected = np.clip(np.outer(values, weights.sum(1)), *env.actions.ranges)
    found = fuzzy.evaluate(module, {"distance": values})
    np.testing.assert_allclose(
        np.column_stack([found[n] for n in env.actions.names]), expected, atol=0.01
    )


def test_only_the_teachers_own_turns_are_recorded():
    env = envs.make("tic_tac_toe")
    found = recorded(env, KEY, First(), None, 50, max_inputs=99, opponent=RandomAgent())
    steps = rollout(env, KEY, [First(), RandomAgent()], 50, record=True)
    own = [
        env.actions[action]
        for actions, length in zip(np.asarray(steps.steps.action), steps.lengths, strict=True)
        for action in actions[: int(length) : 2]
    ]
    assert sorted(found.labels[int(code)] for code in found.targets["action"]) == sorted(own)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"inputs": "angel"}, "Did you mean 'angle'"), ({"opponent": BALANCER}, "has one player")],
)
def test_what_does_not_fit_the_game_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        learn.fit_rules(POLE, KEY, BALANCER, **options)


@pytest.mark.slow
def test_the_command_learns_from_a_saved_agent(command, tmp_path):
    (tmp_path / "teacher.yaml").write_text(
        "inputs: {spin: {range: [-1, 1], sets: [low, high]}}\n"
        "outputs: {action: {range: [0, 1], sets: [left, right]}}\n"
        "rules: [if spin is low then action is left, if spin is high then action is right]"
    )
    imitate = ("fuzzy", "imitate", "teacher.yaml", "--input", "spin", "--out", "m.yaml")
    assert "Add --game" in command(*imitate).err
    assert command(*imitate, "--game", "cartpole", "--sets", "2").status == 0
    rules = [str(rule).partition(" with")[0] for rule in fuzzy.load("m.yaml").rules]
    assert rules == [str(rule) for rule in fuzzy.load("teacher.yaml").rules]
