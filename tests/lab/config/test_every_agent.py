"""Every kind of agent, built from a config's keys, in every built-in environment."""

import jax
import numpy as np
import pydantic
import pytest

import jaxai
from jaxai import (
    Features,
    InputError,
    RandomAgent,
    envs,
    fuzzy,
    networks,
    rollout,
    save_agent,
    search,
)
from jaxai.files.documents import yaml_text
from jaxai.lab.config.agents import KINDS, AnyAgent

KEY = jax.random.key(0)

CONTINUOUS = {"double_pole", "heist", "space_fist", "xor"}
SIMULTANEOUS = {"forager", "heist", "raven_arena", "space_fist"}
CHANCE = {"safe_or_gamble", "sailing"}
POKER = {"kuhn_poker", "leduc_poker"}
HIDDEN = {"bridge", *POKER}
LARGE = {"cartpole", "connect_four", "hex", "othello"}

NO_TURNS = CONTINUOUS | SIMULTANEOUS
MISFITS = {
    "mcts": {"heist"},
    "flat_monte_carlo": {"heist"},
    "minimax": NO_TURNS | CHANCE | HIDDEN,
    "expectimax": NO_TURNS | HIDDEN,
    "sparse_sampling": NO_TURNS | HIDDEN,
    "hindsight": NO_TURNS,
    "value_iteration": NO_TURNS | HIDDEN | LARGE,
    "cfr": set(envs.names()) - POKER,
    "connect_four_zero": set(envs.names()) - {"connect_four"},
}

SHALLOW = {"depth": 1, "evaluator": {"max_steps": 1}}


def module_file(folder, feature, outputs, conclusion):
    def variable(name):
        return {"range": [0, 1], "sets": {name: "triangle -1000 0.5 1000"}}

    module = {
        "format_version": 1,
        "inputs": {feature: variable("wide")},
        "outputs": {name: variable(conclusion) for name in outputs},
        "rules": [f"if {feature} is wide then {name} is {conclusion}" for name in outputs],
    }
    (folder / "module.yaml").write_text(yaml_text(module))
    return str(folder / "module.yaml")


def section(kind, env, folder, feature=None, action=None):
    """Return the keys of a small agent that uses the game's own names, unless others are given."""
    feature, continuous = feature or env.features.names[0], isinstance(env.actions, Features)
    names = list(env.actions.names if continuous else env.actions[:1])
    names[0] = action or names[0]
    move = ", ".join(f"{name}=0.5" for name in names) if continuous else names[0]
    setting, test = dict.fromkeys(names, 0.5) if continuous else move, f"{feature} < 1"
    if labels := feature in env.features and env.features[feature].labels:
        test = f"{feature} != {labels[0]}"
    concluded = (names, "wide") if continuous else (["action"], names[0])
    if kind == "saved":
        save_agent(networks.policy(env, KEY, (2,)), folder / "saved.safetensors")
    keys = {
        "mcts": {"num_simulations": 2, "evaluator": {"max_steps": 1}},
        "flat_monte_carlo": {"num_simulations": 2, "evaluator": {"max_steps": 1}},
        **dict.fromkeys(["minimax", "expectimax", "sparse_sampling"], SHALLOW),
        "hindsight": {"num_worlds": 2, "planner": {"kind": "minimax"} | SHALLOW},
        "value_iteration": {"max_states": 6000},
        **{name: {"hidden": 2, "inputs": feature} for name in ("mlp", "rnn", "graph")},
        "network": {"network": "mlp", "hidden": 2, "inputs": feature},
        "connect_four_zero": {"num_simulations": 2},
        "saved": {"file": str(folder / "saved.safetensors")},
        "fuzzy": {"module": module_file(folder, feature, *concluded)},
        "tree": {"tree": {test: move, "else": move}},
        "state_machine": {
            "states": {"set": setting, "loose": {"kind": "random"}},
            "transitions": [{"source": "set", "target": "loose", "when": test}],
        },
        "fuzzy_state_machine": {
            "states": {"set": setting, "loose": {"kind": "random"}},
            "degrees": {"set": feature, "loose": 0.5},
        },
    }
    return {"kind": kind} | keys.get(kind, {})


def own_view(env):
    return envs.as_role(env, env.roles[0].name) if env.roles else env


def play(env, keys):
    agent = pydantic.TypeAdapter(AnyAgent).validate_python(keys).built_for(own_view(env))
    by_role = {role.name: RandomAgent() if n else agent for n, role in enumerate(env.roles)}
    return rollout(env, KEY, by_role or agent, 1, max_steps=2)


def marked(kind, name):
    """Each kind plays a game of each sort, and each game is played by a few kinds."""
    typical = name in ("sailing", "xor", "tic_tac_toe", "bridge" if kind in MISFITS else "forager")
    if kind in ("rnn", "graph", "network", "saved"):  # they meet a game as `mlp` does
        typical = name in ("tic_tac_toe", "xor")
    typical |= name in POKER and kind in ("cfr", "hindsight")
    needed = typical or kind in ("mcts", "fuzzy") or name in MISFITS.get(kind, ())
    return pytest.param(kind, name, marks=pytest.mark.slow if needed else pytest.mark.exhaustive)


@pytest.mark.parametrize(
    ("kind", "name"), [marked(k, name) for k in KINDS for name in envs.names()]
)
def test_every_kind_of_agent_plays_every_environment_that_it_fits(kind, name, tmp_path):
    env = envs.make(name)
    keys = section(kind, own_view(env), tmp_path)
    if name in MISFITS.get(kind, ()):
        with pytest.raises(InputError, match=env.name):
            play(env, keys)
        return
    played = play(env, keys)
    assert played.lengths[0] >= 1
    assert np.isfinite(played.returns).all()
    assert kind == "state_machine" or not played.illegal_moves.any()  # its fixed move may be


@pytest.mark.parametrize("name", ["sailing", "double_pole"])
@pytest.mark.parametrize(
    ("kind", "missing"),
    [
        *((kind, "feature") for kind in ("mlp", "rnn", "graph")),
        *(
            (kind, missing)
            for kind in ("fuzzy", "tree", "state_machine", "fuzzy_state_machine")
            for missing in ("feature", "action")
        ),
    ],
)
def test_a_misfit_is_refused_with_the_missing_name(kind, missing, name, tmp_path):
    env = envs.make(name)
    with pytest.raises(InputError, match="'mana"):
        play(env, section(kind, env, tmp_path, **{missing: "mana"}))


@pytest.mark.parametrize("kind", ["mcts", "fuzzy"])
def test_acting_outside_jit_compiles_once(compilations, kind):
    env, key = envs.make("cartpole"), jax.random.key(0)
    angle = fuzzy.Variable("angle", -1, 1, ["left", "right"])
    scores = [fuzzy.Output(name, 0, 1, ["no", "yes"]) for name in env.actions]
    rules = [angle[score.name].then(score["yes"]) for score in scores]
    agent = search.MCTS(4) if kind == "mcts" else fuzzy.Module([angle], scores, rules)
    state, memory = env.init(key), agent.init(env, key)
    view = jaxai.View(env.observe(state), env.legal(state), 0, True, state)
    first = agent.act(env, key, view, memory)[0]
    with compilations() as found:
        again = agent.act(env, key, view, memory)[0]
    assert again == first and not found
