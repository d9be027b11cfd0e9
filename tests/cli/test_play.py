"""`jaxai play`."""

import io
import re
import sys
from pathlib import Path

import pytest

PERFECT = ("--agent", "{kind: minimax, depth: 9}")
BRIDGE_ENDING = "none:south:.32../.54../A.A../2.6.."
SECRET = """
import jax, jax.numpy as jnp, jaxai

class Guess(jaxai.Environment):
    num_players, max_steps, hidden_information = 1, 1, True
    actions, features = ("Heads", "hint"), jaxai.Features("guesses")

    def init(self, key):
        return jnp.int32(4242), jnp.int32(0)

    def observe(self, state):
        return jnp.float32(state[1])[None]

    def transition(self, state, action, key):
        return (state[0], state[1] + 1), jnp.float32(action)[None]

    def done(self, state):
        return state[1] > 0

    def draw(self, state):
        return f"The secret is {state[0]}"
"""


@pytest.fixture
def play(command, monkeypatch):
    def run(lines, *args):
        typed = io.TextIOWrapper(io.BytesIO(lines.replace(",", "\n").encode() + b"\n"))
        monkeypatch.setattr(sys, "stdin", typed)
        done = command("play", *args)
        assert done.status == 0, done.err
        return done.out

    return run


def test_bad_moves_are_asked_again_and_the_end_of_input_ends_it(play):
    out = play("5,5,ten,,undo,undo", "tic_tac_toe", *PERFECT)
    assert "'5' is illegal here" in out and "'ten' isn't a move" in out
    assert out.count("There is no move of yours") == 1 and out.count("Player 1 plays") == 1
    assert out.rstrip().endswith("left unfinished.")


def test_a_hint_names_the_winning_move_and_the_game_ends(play):
    out = play("hint,3", "tic_tac_toe", *PERFECT, "--position", "1425")
    assert "would play 3" in out and "value" in out and "You win" in out


def test_undo_restores_the_position(play):
    undone = play("1,undo,5", "tic_tac_toe", "--simulations", 32)
    assert undone.endswith(play("5", "tic_tac_toe", "--simulations", 32).partition("> 5")[2])


def test_a_users_game_shows_no_secret_and_a_move_may_be_named_like_a_command(play):
    Path("game.py").write_text(SECRET)
    out = play("/hint,HINT", "game.py:Guess", "--agent", "random")
    assert "4242" not in out and "guesses" in out
    assert "would play" in out and "unfinished" not in out


def test_an_agents_illegal_choice_is_said_and_the_game_goes_on(play):
    Path("stuck.yaml").write_text("{kind: state_machine, states: {A: '5'}}")
    out = play("5,hint", "tic_tac_toe", "--agent", "stuck.yaml")
    assert out.count("choice is illegal") == 2 and "unfinished" in out


def test_an_agent_for_another_game_is_refused_at_once(command):
    done = command("play", "tic_tac_toe", "--agent", "connect_four_zero")
    assert done.status == 2 and not done.out


def test_a_game_without_turns_is_refused(command):
    done = command("play", "space_fist")
    assert done.status == 2 and "at once" in done.err


def test_bridges_cards_are_named_as_they_are_played(play):
    out = play("SA,quit", "bridge", "--agent", "random", "--position", BRIDGE_ENDING)
    assert "Player 1 plays S2." in out and "moves." not in out.split("Your move>")[1]


@pytest.mark.slow
def test_chess_is_played_in_its_own_notation(play):
    pytest.importorskip("pgx")
    agent, position = ("--agent", "{kind: minimax, depth: 1}"), ("--position", "f2f3/e7e5")
    out = play("g4,e2e5,e7e8q,hint,G2G4", "pgx:chess", *agent, *position)
    assert "'g4' isn't a move. Write a move's two squares" in out
    assert "'e2e5' is illegal here" in out and "'e7e8q' is illegal here" in out
    assert re.search(r"Legal moves: a2a3, a2a4, .*would play ([a-h]\d){2}\.", out, re.DOTALL)
    assert re.search(r"move +visits +value\n +([a-h]\d){2} ", out)
    assert "plays d8h4." in out and "4 . . . . . . P q" in out and "You lose." in out


@pytest.mark.slow
def test_go_takes_points_and_indices(play):
    pytest.importorskip("pgx")
    seats = ("--player", "0", "--player", "1")
    out = play("i5,d4,D4,0,moves,Pass,pass", "pgx:go_9x9", "--agent", "random", *seats)
    assert "'i5' isn't a move. Write a point from A1 to J9" in out and "'D4' is illegal" in out
    assert "Legal moves: B9, C9" in out and "9 O . ." in out and "4 . . . X ." in out
    assert "The game is over." in out
