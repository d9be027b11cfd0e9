"""`jaxai check`."""

from typing import TYPE_CHECKING, Annotated

import typer

from jaxai.cli.startup import Device, start_jax
from jaxai.core.errors import InputError

if TYPE_CHECKING:
    from jaxai.lab.play.speed import Speed

_MOST_OBSTACLES = 5


def check_game(
    game: Annotated[str, typer.Argument(help="A built-in name, pgx:NAME or file.py:Name.")],
    device: Device = None,
) -> None:
    """List a game's faults against the protocol, and say how fast it will run, and why."""
    start_jax(device)
    from jaxai import envs, search
    from jaxai.core.execution import devices
    from jaxai.lab.config import own_code
    from jaxai.lab.config.environments import make_environment
    from jaxai.lab.play import speed

    env, machine = make_environment(game), devices.description()
    with own_code.blamed():
        envs.check(env)
        print(f"{env.name} keeps the environment protocol.")
        print(f"The figures are for {machine['count']} x {machine['kind']}.")
        print(f"\nRandom play, {speed.EPISODES} episodes at once")
        _print(speed.of_episodes(env), "steps")
        if env.simultaneous or not isinstance(env.actions, tuple):
            print("\nA search here spends most of its time on such steps, so none is timed.")
            return
        try:
            search.MCTS(speed.SIMULATIONS).require_fit(env)
        except InputError as error:
            print(f"\n{error}")
            return
        print(f"\nUCT, {speed.TREES} trees of {speed.SIMULATIONS} simulations")
        _print(speed.of_search(env), "simulations")
        node, state = speed.node_bytes(env)
        print(f"  memory     {node:,} bytes a node, of which the state takes {state:,}")


def _print(speed: "Speed", unit: str) -> None:
    print(f"  path       {speed.path.name}")
    for obstacle in speed.path.obstacles[:_MOST_OBSTACLES]:
        print(f"             {obstacle}")
    if (more := len(speed.path.obstacles) - _MOST_OBSTACLES) > 0:
        print(f"             and {more} more")
    if speed.path.obstacles:
        print("             docs/fast_rules.md says what to do about each kind.")
    print(f"  speed      {float(f'{speed.rate:.3g}'):,.0f} {unit} a second")
    print(f"  compiling  {speed.compiling:.1f} s")
