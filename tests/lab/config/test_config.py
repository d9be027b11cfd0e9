import pytest

from jaxai import InputError, search
from jaxai.files.documents import parse_yaml, yaml_text
from jaxai.lab.catalogue import shipped_configs
from jaxai.lab.config.agents.trees import Tree
from jaxai.lab.loading import load_config

CONFIG = """\
kind: tournament
environment: tic_tac_toe
games: 10
agents:
  random: random
  uct: &uct
    kind: mcts
    num_simulations: 8
  twin: *uct
"""


def load(tmp_path, *overrides, text=CONFIG):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    return load_config(tmp_path / "c.yaml", overrides)[0]


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_are_valid_and_survive_being_resolved(name, tmp_path):
    resolved = load_config(shipped_configs()[name])[0].resolved()
    assert load(tmp_path, text=yaml_text(resolved)).resolved() == resolved


def test_a_file_in_place_of_a_kind_gets_the_remedy(tmp_path):
    with pytest.raises(InputError, match=r"write \{kind: saved, file: mine.safetensors\}"):
        load(tmp_path, "agents.random=mine.safetensors")


def test_overrides_reach_any_depth_and_touch_nothing_else(tmp_path):
    experiment = load(
        tmp_path,
        "games=1e3",
        "agents.random=null",
        "agents.uct.tree_policy=puct",
        "agents.uct.tree_policy.exploration=3",
        "agents.uct.evaluator.count=2",
        "agents.7={kind: mcts, final_choice: most_visits}",
    )
    agents = {name: part.built for name, part in experiment.agents.items()}
    assert (experiment.games, list(agents)) == (1000, ["uct", "twin", "7"])
    assert (agents["uct"].tree_policy.exploration, agents["uct"].evaluator.count) == (3, 2)
    assert isinstance(agents["twin"].tree_policy, search.UCB1)
    assert agents["7"].final_choice is search.most_visits


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("games", "gmaes", r"c\.yaml, line 3: gmaes: .*Did you mean 'games'"),
        ("num_simulations", "simulations", "line 8: agents.uct.simulations: .*'num_simulations'"),
        ("tic_tac_toe", "tictactoe", "line 2: environment: .*Did you mean 'tic_tac_toe'"),
        ("tournament", "Tournament", "line 1: kind: .*Did you mean 'tournament'"),
        ("kind: tournament", "", "Name the kind of experiment"),
        ("environment: tic_tac_toe", "", "environment: This key is required"),
        ("games: 10", "games: 11", "line 3: games: Give an even number"),
        ("games: 10", "games: 1,000", "no comma between thousands"),
        ("games: 10", "games: true", "can't be true or false"),
        ("    kind: mcts\n", "", "line 6: agents.uct: Give it a `kind`"),
        (": 8", ": -8", "line 8: .*greater than or equal to 0"),
        ("tic_tac_toe", "pgx:kuhn_poker", "line 6: agents.uct: MCTS can't search .*hidden"),
        ("tic_tac_toe", "pgx:otello", "Did you mean 'othello'"),
        ("tic_tac_toe", "missing.py:Game", "line 2: .*no file 'missing.py'"),
        (CONFIG, "- a list", "should hold `key: value` lines"),
    ],
)
def test_a_mistake_in_the_file_names_its_line_and_remedy(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text=CONFIG.replace(old, new))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sede=1", "override 'sede=1': .*Did you mean 'seed'"),
        ("seed", "Write KEY=VALUE"),
        ("seed=-1", "override 'seed=-1'"),
        ("seed=null", "override 'seed=null'"),
        ("games.x=1", "has no such part"),
        ("agents.utc.num_simulations=4", "The file has 'uct'"),
        ("agents.uct.discount=2", "override .*less than or equal to 1"),
        ("agents.uct.discount=.nan", "finite"),
        ("environment.size=4", "environment.size: There is no such key"),
    ],
)
def test_a_mistake_in_an_override_names_it(tmp_path, override, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, override)


def test_names_and_labels_stay_as_typed_and_numbers_stay_plain(tmp_path):
    text = """
        kind: tournament
        title: 1.10
        description: UCT → Δ ≥ 攻撃
        environment: {kind: cartpole, force: 1.10, max_steps: 010}
        agents:
          7: random
          007:
            kind: state_machine
            states: {010: left, 1.10: right}
            transitions: [{source: 010, target: 1.10, when: angle > 0}]
    """
    resolved = load(tmp_path, text=text).resolved()
    assert load(tmp_path, text=yaml_text(resolved)).resolved() == resolved
    assert (resolved["title"], resolved["description"]) == ("1.10", "UCT → Δ ≥ 攻撃")
    experiment = load(tmp_path, "title=007", text=text)
    assert (experiment.title, list(experiment.agents)) == ("007", ["7", "007"])
    assert experiment.agents["007"].built.names == ("010", "1.10")
    env = experiment.environment.built
    assert [(type(n), n) for n in (env.force, env.max_steps)] == [(float, 1.1), (int, 10)]


def test_a_tree_in_a_config_keeps_its_answers_as_typed():
    written = parse_yaml("{tree: {x > 1: 007, else: 1.10}}", "c.yaml").spelled
    assert Tree.model_validate(written).tree == {"x > 1": "007", "else": "1.10"}
