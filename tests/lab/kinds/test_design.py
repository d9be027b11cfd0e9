import csv
import shutil

import jax
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, lab, load_agent, rollout
from jaxai.lab.catalogue import find_config
from jaxai.lab.loading import load_config
from tests import games
from tests.lab.result_keys import assert_keys_kept

GAME = f"environment: {games.__file__}:Penalty\n"
RACE = f"""{GAME}kind: coevolution
agent: {{kind: mlp, hidden: []}}
strategy: {{kind: open_es, population_size: 16, step_size: 0.5, learning_rate: 0.3}}
roles: {{keeper: {{strategy: {{kind: genetic, population_size: 12}}}}}}
seeds: 3
generations: 12
hall_of_fame: 4
"""
CAST = f"""{GAME}kind: evolution
role: kicker
opponent: random
agent: {{kind: mlp, hidden: []}}
measure: own.py:style
strategy: {{kind: map_elites, descriptors: {{side: [-1, 1]}}, grid: 5, population_size: 16}}
episodes: 8
generations: 30
"""
FRONT = """kind: evolution
environment: {kind: cartpole, max_steps: 60}
agent: {kind: fuzzy, module: pole.yaml, tune: [rules]}
measure: rules
strategy: {kind: nsga2, minimise: rules, population_size: 64}
episodes: 2
generations: 6
"""
POLE = """\
inputs: {spin: {range: [-2, 2], sets: [falling, still, rising]}}
outputs: {action: {range: [0, 1], sets: {left: 0, right: 1}}}
rules:
  - if spin is still then action is left
  - if spin is rising then action is right
  - if spin is falling then action is right
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "own.py").write_text("def style(agent, state):\n    return {'side': state[1]}\n")
    (tmp_path / "pole.yaml").write_text(POLE)

    def running(text, *overrides, out="run", **options):
        (config := tmp_path / "config.yaml").write_text(text)
        return lab.run(config, overrides, out=tmp_path / out, progress=False, **options)

    return running


def elites_of(done):
    with (done.folder / "elites.csv").open() as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)]


@pytest.mark.slow
def test_a_coevolution_resumes_to_the_same_end_and_its_champions_export(run, command):
    assert_keys_kept((whole := run(RACE)).folder)
    run(RACE, "generations=5", out="parts")
    assert run(RACE, out="parts", resume=True).summary == whole.summary
    matrix = np.array(whole.summary["matrix"]["kicker"])
    gain = whole.summary["last_against_first"]["kicker"]
    assert 0 < gain == pytest.approx(matrix[-1].mean() - matrix[0].mean(), abs=1e-3)
    if shutil.which("cc"):
        champion = whole.folder / "champions" / "keeper-2.safetensors"
        done = command("export", champion, "--to", "c", "--out", "keeper.h", "--check")
        assert done.status == 0 and "agree" in done.out
        assert "shoot" not in (whole.folder.parent / "keeper.h").read_text().lower()


@pytest.mark.slow
def test_each_saved_elite_behaves_as_its_row_says(run, command):
    assert_keys_kept((done := run(CAST)).folder, "an archive")
    rows = elites_of(done)
    assert done.summary["coverage"] == len(rows) / 5 >= 0.8
    least = done.summary["least_fitness"]
    assert done.summary["qd_score"] == pytest.approx(sum(row["fitness"] - least for row in rows))
    for row in rows:
        elite = load_agent(path := done.folder / "elites" / f"{row['elite']:.0f}.safetensors")
        played = rollout(games.Penalty(), jax.random.key(1), [elite, RandomAgent()], 2000)
        assert np.mean(played.final_states[:, 1]) == pytest.approx(row["side"], abs=0.3)
        assert np.mean(played.returns[:, 0]) == pytest.approx(row["fitness"], abs=0.15)
    assert command("export", path, "--to", "js", "--out", "elite.mjs").status == 0
    run(CAST, "generations=9", out="parts")
    assert run(CAST, out="parts", resume=True).summary == done.summary


@pytest.mark.slow
def test_a_front_trades_strength_against_the_number_of_rules(run):
    best, idle = elites_of(done := run(FRONT))
    assert (best["rules"], idle["rules"]) == (1, 0) and best["fitness"] > 50 > 15 > idle["fitness"]
    assert load_agent(done.folder / "elites" / "0.safetensors").weights.tolist() == [0, 1, 0]
    assert "The front" in (done.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("config", "change", "message"),
    [
        ("cast", "role=null", r"role.*Name the agent's `role`"),
        ("cast", "opponent=null", "to play the thief"),
        ("cast", "role=thief", r"opponent.*guard has no feature 'treasure_x'"),
        ("cast", "strategy.descriptors={paec: [0, 1]}", r"strategy.*Did you mean 'pace'"),
        ("cast", "measure=rules", r"measure.*no fuzzy rules"),
        ("arms_race", "roles={gaurd: {}}", r"roles.*Did you mean 'guard'"),
        ("arms_race", "roles={guard: {agent: random}}", r"roles\.guard\.agent.*nothing to evolve"),
        ("arms_race", "environment=cartpole", "has one player"),
    ],
)
def test_a_mistake_is_refused_at_its_key(config, change, message):
    with pytest.raises(InputError, match=message):
        load_config(find_config(config), [change])
