"""The arguments by which networks are told whether they are training."""

from collections.abc import Container

IN_TRAINING = {
    **dict.fromkeys(("train", "training", "is_training"), True),
    **dict.fromkeys(("deterministic", "inference", "use_running_average"), False),
}


def mode_arguments(names: Container[str], training: bool) -> dict[str, bool]:
    """Return a value for each of some names that sets the mode."""
    return {name: value == training for name, value in IN_TRAINING.items() if name in names}
