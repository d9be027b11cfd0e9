"""Go's written moves and boards, against OpenSpiel's."""

import random

import jax
import numpy as np
import pytest

from jaxai import InputError, envs, plots
from jaxai.core import notation
from tests.marks import Peer

pgx, pyspiel = Peer("pgx"), Peer("pyspiel")


@pytest.fixture(scope="module")
def game():
    return envs.from_pgx(pgx.make("go_9x9"))


def stones(picture, size):
    rows = [line.split() for line in picture.splitlines()]
    rows = [row for row in rows if row and row[0].isdigit()]
    assert [int(row[0]) for row in rows] == list(range(size, 0, -1))
    return "".join("".join(row[1:]) for row in rows).replace("+", ".")


@pytest.mark.slow
@pytest.mark.parametrize(("size", "games"), [(9, 12), (19, 2)])
def test_random_games_have_openspiels_moves_and_boards(size, games):
    game, choose = envs.from_pgx(pgx.make(f"go_{size}x{size}")), random.Random(0).choice
    step, passes, captures = jax.jit(game.step), 0, 0
    for _ in range(games):
        theirs = pyspiel.load_game("go", {"board_size": size}).new_initial_state()
        ours, played = game.parse("start"), []
        while not (theirs.is_terminal() or game.done(ours)):
            names = notation.move_names(game, ours)
            moves = {names[a].lower(): a for a in np.flatnonzero(ours.legal_action_mask)}
            expected = {theirs.action_to_string(a)[2:].lower(): a for a in theirs.legal_actions()}
            assert moves.keys() == expected.keys()
            assert ("Black" in game.draw(ours)) == (theirs.current_player() == 0)
            before = stones(game.draw(ours), size)
            played.append(move := choose(sorted(moves)))
            ours = step(ours, np.int32(moves[move]))[0]
            theirs.apply_action(expected[move])
            after = stones(game.draw(ours), size)
            assert after == stones(str(theirs), size)
            passes += move == "pass"
            captures += after.count(".") >= before.count(".") and move != "pass"
        assert game.draw(game.parse("/".join(played))) == game.draw(ours)
    assert passes and captures


def test_points_are_read_in_any_case_and_indices_still_are(game):
    state = game.parse("j9 A1/PASS")
    assert game.actions == tuple(map(str, range(82)))
    jax.tree.map(np.testing.assert_array_equal, game.parse("8/72/81"), state)
    lines = game.draw(state).splitlines()
    assert (lines[0], lines[8]) == ("9 . . . . . . . . X", "1 O . . . . . . . .")
    assert lines[9:] == ["  A B C D E F G H J", f"White (player {game.player(state)}) to move."]
    assert plots.state(game, state).axes[0].get_title() == lines[-1]


@pytest.mark.slow
def test_a_finished_board_names_the_winner_by_colour_and_id(game):
    black = int(game.player(game.parse("start")))
    # On an empty board White wins by komi, and a lone stone owns all 81 points.
    assert game.draw(game.parse("pass/pass")).endswith(f"White (player {1 - black}) wins.")
    assert game.draw(game.parse("D4/pass/pass")).endswith(f"Black (player {black}) wins.")


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ("D4/I5", "Move 2, 'I5', is not a move. Write a point from A1 to J9, with no column I"),
        ("A10", "Move 1, 'A10', is not a move"),
        ("D4/d4", "Move 2, 'd4', is illegal for White"),
        ("pass/pass/D4", "Move 3, 'D4', comes after the end"),
    ],
)
def test_bad_moves_are_refused(game, position, message):
    with pytest.raises(InputError, match=message):
        game.parse(position)
