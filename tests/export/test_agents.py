"""Shipped and seeded agents, in every language."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxai import Feature, Features, envs, evolve, export, fuzzy, machines, networks, trees
from jaxai.export.checking import comparing, running
from jaxai.export.checking.samples import played_samples
from jaxai.export.sources import printer_for
from jaxai.lab.play.sources import read_source
from tests.export.tools import LANGUAGES, assert_agrees, require
from tests.trees import cases

pytestmark = pytest.mark.filterwarnings("ignore:Transition .* is never taken")

KEY = jax.random.key(0)
CONFIGS = cases.SHIPPED.parent
FORAGER, SPACE = envs.make("forager"), envs.make("space_fist")
FILES = sorted(CONFIGS.glob("fuzzy/*")) + sorted(CONFIGS.glob("space_fist/*")) + [cases.WEAPON]
PLAYERS = [
    ("agents/forager.safetensors", "forager", None),
    ("space_fist.yaml", "space_fist", "defensive"),
    ("space_fist.yaml", "space_fist", "aggressive"),
    ("fuzzy/raven_bot.yaml", "raven_arena", None),
    ("fuzzy/raven_bot_combs.yaml", "raven_arena", None),
]


def test_a_module_a_tree_and_a_machine_agree():
    assert_agrees(fuzzy.load(CONFIGS / "fuzzy/rocket_launcher.yaml"))
    assert_agrees(trees.load(cases.WEAPON))
    ways = [("Gather", "Shelter", "raininess > 0.5"), ("*", "Gather", "time_in_state >= 3")]
    states = {"Gather": "gather_food", "Shelter": "go_home"}
    assert_agrees(machines.StateMachine(states, ways))


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_shipped_files(path):
    assert_agrees(read_source(path).agent)


@pytest.mark.slow
@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(("file", "game", "which"), PLAYERS)
def test_shipped_agents_over_whole_episodes(file, game, which, language):
    require(language)
    agent, env, _ = read_source(CONFIGS / file, envs.make(game), which)
    samples = played_samples(env, KEY, agent, env.max_steps)
    printer = printer_for(agent, language, env, "agent")
    agreement = comparing.compare(agent, env, language, printer, [samples])
    assert agreement and agreement.ties <= agreement.decisions / 100, str(agreement)


def noisy(agent, seed):
    """Biases start at zero, which would hide a lost one."""
    random = np.random.default_rng(seed)
    return jax.tree.map(lambda x: x + random.normal(0, 0.3, x.shape).astype(np.float32), agent)


def random_network(env, seed):
    random, key = np.random.default_rng(seed), jax.random.key(seed)
    if seed % 3 == 2:
        return noisy(networks.policy(env, key, (4,), network=evolve.graph_network), seed)
    hidden = random.integers(1, 9, random.integers(1, 3)).tolist()
    activation = sorted(networks.layers.ACTIVATIONS)[seed // 3 % len(networks.layers.ACTIVATIONS)]
    options = {"activation": activation, "bias": seed % 4 > 0, "scale": seed % 5 > 0}
    kind = (networks.mlp, networks.rnn)[seed % 3]
    return noisy(networks.policy(env, key, hidden, network=kind, **options), seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_seeded_networks(seed):
    env = envs.make(["forager", "tic_tac_toe", "space_fist", "cartpole"][seed % 4])
    assert_agrees(random_network(env, seed), env)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [networks.mlp, networks.rnn])
def test_a_bare_network(kind):
    assert_agrees(noisy(kind(KEY, (3, 5, 2)), 0))


def random_machine(env, seed, depth=1):
    random, names = np.random.default_rng(seed), ["Idle", "if", "Run away"]

    def condition():
        feature = list(env.features)[random.integers(len(env.features))]
        test = f"{feature.name} {random.choice(['<', '>='])} {random.uniform(0, 1):.3f}"
        return f"{test} {random.choice(['and', 'or'])} time_in_state > {random.integers(4)}"

    def behaviour():
        own = int(random.integers(1000))
        if depth and own % 3 == 0:
            return random_machine(env, own, depth - 1)
        if own % 3 == 1:
            return random_network(env, own)
        if isinstance(env.actions, Features):
            return random.uniform(-1, 1, len(env.actions)).tolist()
        return env.actions[own % len(env.actions)]

    states = {name: behaviour() for name in names}
    if seed % 3 == 2:
        degrees = dict(zip(names, [0.3, *env.features.names[:2]], strict=True))
        return machines.FuzzyStateMachine(states, degrees)
    ways = [(random.choice([*names, "*"]), target, condition()) for target in names * 2]
    machine = machines.StateMachine(states, [tuple(map(str, way)) for way in ways])
    selector = random_network(machine.choices(env), seed) if seed % 3 else None
    return machine.replace(selector=selector)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_seeded_nested_machines(seed):
    env = (FORAGER, SPACE)[seed % 2]
    assert_agrees(random_machine(env, seed), env)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_seeded_trees(seed):
    plan = cases.random_plan(np.random.default_rng(seed), 4)
    assert_agrees(trees.build(cases.written(plan), cases.FEATURES, cases.ACTIONS))


@pytest.mark.slow
def test_a_tree_keeps_thresholds_that_need_64_bits():
    times = 1.7e9 + np.arange(40.0)
    tree = trees.fit({"time": times, "act": np.where(np.arange(40) % 20 < 10, "a", "b")}, "act")
    assert tree.num_nodes > 1 and "double" in export.source(tree, "c")
    assert_agrees(tree)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_sampling_tree_draws_legal_actions_by_their_weights(language):
    require(language)
    tree = trees.build("a (1) or b (3) or c (4)", Features("x"), "a b c".split()).replace(
        sample=True
    )
    chances = (np.arange(80) + 0.5) / 80
    rows = [[0, 0, chance, 1, 1, last] for last in (1, 0) for chance in chances]
    found = running.run(language, printer_for(tree, language, None, "agent"), np.array(rows))
    counts = [np.bincount(half, minlength=3).tolist() for half in found.astype(int).reshape(2, -1)]
    assert counts == [[10, 30, 40], [20, 60, 0]]


def test_a_missing_input_gives_the_first_legal_action_of_a_module():
    env = envs.make("cartpole")
    name = env.features.names[0]
    action = fuzzy.Output("action", 0, 1, {env.actions[0]: 0, env.actions[1]: 1})
    rules = f"if {name} is any then action is {env.actions[1]}"
    module = fuzzy.Module([fuzzy.Variable(name, -1, 1, ["low", "high"])], [action], rules)
    seen = jnp.array([[[0.0] * 4, [jnp.nan] * 4]])
    legal, real = jnp.ones((1, 2, 2), bool), jnp.ones((1, 2), bool)
    assert comparing._sequences(module, env, seen, legal, real).ravel().tolist() == [1, 0]
    assert_agrees(module, env, ["c"])


AWKWARD = [
    "int", "class", "func", "a b", "a_b", "A B", "*/ x /*", "x\\", 'say "hi"', "</script>", "1st",
    "距離", "__proto__", "inputs", "NAN", "a??/", "# one\u2028two", "tree", "Math", "self",
]  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", ["agent", "tree", "class", "3 d", "act", "run_rules", "Math"])
def test_awkward_names_stay_text(name):
    random = np.random.default_rng(0)
    table = {feature: random.normal(size=60) for feature in AWKWARD[1:]}
    table[AWKWARD[0]] = random.choice(AWKWARD, 60)
    tree = trees.fit(table | {"do": random.choice(AWKWARD, 60)}, "do", prune=False)
    assert tree.num_nodes > 10
    assert_agrees(tree, name=name)


@pytest.mark.slow
def test_awkward_states_and_sets_stay_text():
    states = {name: FORAGER.actions[n % 2] for n, name in enumerate(AWKWARD)}
    ways = [(a, b, "time_in_state > 0") for a, b in itertools.pairwise(AWKWARD)]
    assert_agrees(machines.StateMachine(states, ways), FORAGER)
    words = ["int", "class", "func", "inputs", "NAN", "Nan", "__proto__", "距離", "limit"]
    inputs = [fuzzy.Variable(word, 0, 1, words[:3]) for word in words[:5]]
    outputs = [fuzzy.Output(word, 0, 1, words[:3]) for word in words[6:]]
    rules = [f"if {i.name} is int then {o.name} is class" for i in inputs for o in outputs]
    assert_agrees(fuzzy.Module(inputs, outputs, "\n".join(rules)))


def test_a_check_finds_code_that_differs():
    require("js")
    features = Features(Feature("x", 0, 1))
    right, wrong = (
        trees.build({f"x <= {cut}": "a", f"x > {cut}": "b"}, features) for cut in (0.5, 0.6)
    )
    printer = printer_for(wrong, "js", None, "agent")
    samples = [comparing.random_samples(printer.program, 0)]
    agreement = comparing.compare(right, None, "js", printer, samples)
    assert not agreement and "differ from jaxai's" in str(agreement)
