"""Chess's written moves and boards, against OpenSpiel's."""

import functools
import random
import re

import jax
import numpy as np
import pytest

from jaxai import InputError, RandomAgent, envs, plots, rollout, search
from jaxai.core import notation, pytrees
from jaxai.files.positions import read_positions
from tests.marks import Peer

pgx, pyspiel = Peer("pgx"), Peer("pyspiel")

KEY = jax.random.key(0)
OPENING = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
# Each offers castling on both sides, en passant, and promotions in all three directions.
SPECIAL = [
    "r1n1k2r/1P6/8/3pP3/8/8/8/R3K2R w KQk d6 0 20",
    "r3k2r/8/8/8/3Pp3/8/1p6/R1N1K2R b Kkq d3 0 20",
]


@functools.cache
def wrapped(name="chess"):
    return envs.from_pgx(pgx.make(name))


@jax.jit
def step(game, state, action):
    return game.step(state, action)[0]


def legal_moves(game, state):
    names = notation.move_names(game, state)
    return {names[action]: action for action in np.flatnonzero(state.legal_action_mask)}


def their_moves(state):
    board = state.board()
    return {pyspiel.chess.action_to_move(a, board).to_lan(): a for a in state.legal_actions()}


def board_of(fen):
    return re.sub(r"\d", lambda run: "." * int(run[0]), fen.split()[0]).split("/")


def drawn(game, state):
    return ["".join(line.split()[1:]) for line in game.draw(state).splitlines()[:-2]]


def follow(game, ours, theirs, choose):
    """Play one game in both, and yield each move with the board before it."""
    while not (theirs.is_terminal() or game.done(ours)):
        moves, expected, fen = legal_moves(game, ours), their_moves(theirs), str(theirs)
        assert moves.keys() == expected.keys(), fen
        assert len(moves) == ours.legal_action_mask.sum()
        assert drawn(game, ours) == board_of(fen)
        assert ("White" in game.draw(ours)) == (fen.split()[1] == "w")
        yield (move := choose(sorted(moves))), fen
        ours = step(game, ours, np.int32(moves[move]))
        theirs.apply_action(expected[move])


def test_the_first_moves_and_board_are_openspiels():
    game, theirs = wrapped(), pyspiel.load_game("chess").new_initial_state()
    start = game.parse("start")
    assert legal_moves(game, start).keys() == their_moves(theirs).keys()
    assert drawn(game, start) == board_of(OPENING)
    assert game.draw(start).endswith(f"g h\nWhite (player {game.player(start)}) to move.")
    assert game.actions == tuple(map(str, range(4672)))


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ("e4", r"Move 1, 'e4', is not a move. Write a move's two squares"),
        ("e7e5", "Move 1, 'e7e5', is illegal for White"),
        ("e7e8q", "Move 1, 'e7e8q', is illegal for White"),
        (OPENING.split()[0], "A FEN gives the board, the side to move"),
        (OPENING.replace("/8/8/", "/8/"), "has 7 ranks"),
        (OPENING.replace("RNBQKBNR", "RNBQKBN"), "Rank 1, 'RNBQKBN', isn't 8 squares"),
        (OPENING.replace("QK", "QQ"), "Give White one king"),
        (OPENING.replace("bnr/", "bn1/"), "castling right k needs the king on e8"),
        (OPENING.replace(" - ", " e6 "), "No pawn can just have passed e6"),
        ("P3k3/8/8/8/8/8/8/4K3 w - -", "A pawn can't stand on a8"),
        ("R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1", "over 200 moves"),
    ],
)
def test_bad_positions_are_refused(position, message):
    with pytest.raises(InputError, match=message):
        wrapped().parse(position)


@pytest.mark.slow
def test_random_games_have_openspiels_moves_and_boards():
    game, choose = wrapped(), random.Random(0).choice
    for _ in range(12):
        theirs = pyspiel.load_game("chess").new_initial_state()
        played = [move for move, _ in follow(game, game.parse("start"), theirs, choose)]
        assert drawn(game, game.parse(" ".join(played).upper())) == board_of(str(theirs))


@pytest.mark.slow
@pytest.mark.parametrize("fen", SPECIAL)
def test_each_special_move_leads_to_openspiels_position(fen):
    game, theirs = wrapped(), pyspiel.load_game("chess").new_initial_state(fen)
    ours, expected = game.parse(fen), their_moves(theirs)
    moves = legal_moves(game, ours)
    assert moves.keys() == expected.keys()
    assert len([move for move in moves if len(move) == 5]) == 12
    assert moves.keys() >= ({"e1g1", "e1c1", "e5d6"} if " w " in fen else {"e8g8", "e8c8", "e4d3"})
    for move, action in moves.items():
        after, child = step(game, ours, np.int32(action)), theirs.child(expected[move])
        assert drawn(game, after) == board_of(str(child))
        assert legal_moves(game, after).keys() == their_moves(child).keys()


@pytest.mark.slow
def test_a_fen_gives_the_state_that_its_moves_do():
    game, theirs = wrapped(), pyspiel.load_game("chess").new_initial_state()
    jax.tree.map(
        np.testing.assert_array_equal,
        *(
            (s.observation, s.legal_action_mask, s.current_player)
            for s in (game.parse(OPENING), game.parse("start"))
        ),
    )
    played = []
    for move, fen in follow(game, game.parse("start"), theirs, random.Random(0).choice):
        read, replayed = game.parse(fen), game.parse("/".join(played))
        assert pytrees.form(read) == pytrees.form(replayed)
        assert game.draw(read) == game.draw(replayed)
        assert legal_moves(game, read) == legal_moves(game, replayed)
        if len(played := [*played, move]) == 60:
            break


@pytest.mark.exhaustive
@pytest.mark.slow
def test_a_fens_history_starts_with_it():
    game = wrapped()
    state, ended = game.parse(OPENING), []
    for move in ["g1f3", "g8f6", "f3g1", "f6g8"] * 2:
        state = step(game, state, np.int32(legal_moves(game, state)[move]))
        ended.append(bool(game.done(state)))
    assert ended == [False] * 7 + [True]
    with pytest.raises(InputError, match="isn't to move is in check"):
        game.parse("4k3/4R3/8/8/8/8/8/4K3 w - -")


@pytest.mark.slow
def test_indices_still_parse_alone_or_among_written_moves():
    game = wrapped()
    first = legal_moves(game, game.parse("start"))["e2e4"]
    second = legal_moves(game, game.parse("e2e4"))["c7c5"]
    for position in (f"{first}/{second}", f"{first}/c7c5"):
        jax.tree.map(np.testing.assert_array_equal, game.parse(position), game.parse("e2e4 c7c5"))
    with pytest.raises(InputError, match="Move 5, 'a2a3', comes after the end"):
        game.parse("f2f3/e7e5/g2g4/d8h4/a2a3")


@pytest.mark.exhaustive
@pytest.mark.slow
def test_gardners_moves_do_what_their_names_say():
    game, choose, promoted = wrapped("gardner_chess"), random.Random(0).choice, set()
    for _ in range(60):
        state = game.parse("start")
        while not game.done(state):
            moves, board = legal_moves(game, state), np.array(list(map(list, drawn(game, state))))
            move, white = choose(sorted(moves)), "White" in game.draw(state)
            source, target = ((5 - int(move[n + 1]), "abcde".index(move[n])) for n in (0, 2))
            assert board[source].isupper() == white
            piece = move[4:].upper() if white else move[4:]
            board[target], board[source] = piece or board[source], "."
            state = step(game, state, np.int32(moves[move]))
            assert drawn(game, state) == list(map("".join, board))
            promoted |= set(piece)
    assert promoted == set("QRBNqrbn")


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "e2e4/e7e5 g1f3\n{0}\n{1}\n",
        'e2e4/e7e5,g1f3\n{0},0.5\n"{1}" 3\n',
        "id,FEN,moves\n1,e2e4/e7e5,g1f3\n2,{0},e1g1\n3,{1},e8g8 a1a2\n",
    ],
)
def test_a_file_may_hold_fens(tmp_path, text):
    (path := tmp_path / "p.txt").write_text(text.format(*SPECIAL))
    assert read_positions(path, wrapped())[0] == ["e2e4/e7e5", *SPECIAL]


@pytest.mark.parametrize("line", ["e2e4 e7e5", "e2e4 e7e5 g1f3,0.3", "e2e4,e7e5,g1f3"])
def test_spaced_moves_in_a_file_are_not_cut_to_the_first(tmp_path, line):
    (path := tmp_path / "p.txt").write_text(line)
    with pytest.raises(InputError, match=r"line 1: .* Put / between the moves"):
        read_positions(path, wrapped())


@pytest.mark.exhaustive
@pytest.mark.slow
def test_search_prints_mates_for_both_colours(command, tmp_path):
    mates = {
        "f2f3/e7e5/g2g4": "d8h4",
        "e2e4/e7e5/f1c4/b8c6/d1h5/g8f6": "h5f7",
        "6nb/5Ppk/7p/8/8/8/8/K7 w - - 0 1": "f7f8n",
    }
    (tmp_path / "p.txt").write_text("\n".join(mates))
    done = command("search", "pgx:chess", "p.txt", "--agent", "{kind: minimax, depth: 1}")
    assert done.out.splitlines()[1:] == [f"{key},{move},1.0" for key, move in mates.items()]


@pytest.mark.exhaustive
@pytest.mark.slow
def test_traces_and_replays_name_the_moves():
    game, agents = wrapped("gardner_chess"), [search.Minimax(depth=1), RandomAgent()]
    played = rollout(game, KEY, agents, 1, max_steps=4, trace=True)
    frame, replay = played.trace.frame(), plots.replay(game, played)
    final = jax.tree.map(lambda leaf: leaf[0], played.final_states)
    assert drawn(game, game.parse("/".join(frame.move))) == drawn(game, final)
    assert frame.action.tolist() == list(map(str, played.steps.action[0].tolist()))
    assert [re.search(r"plays (\w+)", c)[1] for c in replay.captions[1:]] == frame.move.tolist()
    strips = {strip.name: strip.texts for strip in replay.strips if strip.player == 0}
    assert strips.keys() == {"move", "visits", "value"}
    assert all(re.match(r"([a-e][1-5]){2}", texts[-1]) for texts in strips.values())


@pytest.mark.slow
def test_a_finished_board_tells_mate_from_stalemate():
    game = wrapped()
    white = int(game.player(game.parse("start")))
    for position, result in {
        "f2f3/e7e5/g2g4/d8h4": f"Black (player {1 - white}) wins.",
        "7k/6Q1/6K1/8/8/8/8/8 b - - 0 1": f"White (player {white}) wins.",
        "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1": "It is a draw.",
    }.items():
        assert game.draw(game.parse(position)).endswith(f"Game over. {result}")
