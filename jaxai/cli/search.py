"""`jaxai search`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jaxai.cli.startup import Device, start_jax

_SIMULATIONS_IN_A_PIECE = 1 << 22


def search_positions(
    game: Annotated[str, typer.Argument(help="A built-in name, pgx:NAME or file.py:Name.")],
    positions: Annotated[Path, typer.Argument(help="A file with a position first on each line.")],
    context: typer.Context,
    simulations: Annotated[
        int, typer.Option(min=0, help="The budget for each position. Left out, it is the agent's.")
    ] = 1024,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the result.")] = 0,
    device: Device = None,
    agent: Annotated[
        str,
        typer.Option(help="A kind, a saved file, a shipped agent, file.py:Name or a YAML section."),
    ] = "mcts",
    network: Annotated[
        str | None, typer.Option(help="For a saved agent with your own network: file.py:Name.")
    ] = None,
) -> None:
    """Choose a move for each position with UCT or any agent. Print CSV: position,action,value.

    The value is the move's return for the player who makes it, if the agent is a search.
    """
    start_jax(device)
    import jax
    import numpy as np

    from jaxai.core import notation
    from jaxai.core.errors import InputError
    from jaxai.core.execution import batches, prng
    from jaxai.files.positions import read_positions
    from jaxai.files.text import csv_text
    from jaxai.lab.config import own_code
    from jaxai.lab.config.environments import make_environment
    from jaxai.lab.play import analysis
    from jaxai.lab.runs.progress import progress_bar

    env, key = make_environment(game), jax.random.key(seed)
    if env.simultaneous or not isinstance(env.actions, tuple):
        raise InputError(
            f"This command prints one named move a position, and in {env.name} the players act at "
            "the same time, or steer by continuous controls. Call search.mcts from Python."
        )
    given = getattr(context.get_parameter_source("simulations"), "name", "") != "DEFAULT"
    player = analysis.named_agent(env, agent, simulations if given else None, network)
    with own_code.blamed():
        texts, states = read_positions(positions, env)
    count = len(texts)
    least = batches.full_load(count)
    pieces = -(-count // max(least, _SIMULATIONS_IN_A_PIECE // analysis.cost(player)))
    size, keys = -(-count // pieces), prng.item_keys(key, count)
    rows: list[tuple[str, str, object]] = [("position", "action", "value")]
    with progress_bar(sys.stderr.isatty()) as bar:
        for start in bar.track(range(0, count, size), description="Searching"):
            # The last piece repeats its final position, so that all share one compilation.
            piece = np.minimum(np.arange(start, start + size), count - 1)
            own_keys, own_states = jax.tree.map(lambda leaf, at=piece: leaf[at], (keys, states))
            with own_code.blamed():
                moves, values = analysis.choices(env, own_keys, own_states, player)
            names = notation.chosen_names(env, own_states, moves)
            found = zip(texts[start : start + size], names, values, strict=False)
            rows += [
                (text, name, "" if value is None else round(value, 4) + 0.0)
                for text, name, value in found
            ]
    sys.stdout.write(csv_text(rows))
