"""`jaxai play`."""

import contextlib
import sys
from typing import Annotated

import typer

from jaxai.cli.startup import Device, start_jax
from jaxai.core.errors import at


def play_game(
    game: Annotated[str, typer.Argument(help="A built-in name, pgx:NAME or file.py:Name.")],
    agent: Annotated[
        str,
        typer.Option(help="A kind, a saved file, a shipped agent, file.py:Name or a YAML section."),
    ] = "mcts",
    player: Annotated[
        list[int] | None,
        typer.Option(
            min=0, help="Your seat, from 0. Repeat it for more.", show_default="the first"
        ),
    ] = None,
    simulations: Annotated[
        int | None, typer.Option(min=0, help="The agent's budget.", show_default="its own")
    ] = None,
    position: Annotated[str | None, typer.Option(help="Where to start.")] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Fixes the deal, chance and the agent's luck.")
    ] = 0,
    network: Annotated[
        str | None, typer.Option(help="For a saved agent with your own network: file.py:Name.")
    ] = None,
    device: Device = None,
) -> None:
    """Play against an agent. Type a move's name, `hint`, `undo`, `moves` or `quit`."""
    start_jax(device)
    import jax

    from jaxai.lab.config import own_code
    from jaxai.lab.config.environments import make_environment
    from jaxai.lab.play import analysis, terminal

    terminal.require_turns(env := make_environment(game))
    with own_code.blamed():
        with at("--position"):
            state = None if position is None else env.parse(position)
        role = terminal.rival_role(env, key := jax.random.key(seed), player, state)
    with at(f"As the {role}, whose seat --player leaves it") if role else contextlib.nullcontext():
        rival = analysis.named_agent(env, agent, simulations, network, role)
    with own_code.blamed():
        played = terminal.Game(env, key, rival, player, state)
        sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
        played.play(sys.stdin)
