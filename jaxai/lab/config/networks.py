"""Networks as a config names them: `mlp`, `resnet`, or `file.py:Name`."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import pydantic

from jaxai import networks
from jaxai.lab.config.parts import OwnPart, Part, one_of
from jaxai.lab.config.settings import Count, refuse_unknown
from jaxai.networks import factories


class Mlp(Part):
    """A feed-forward network, with the layers that `hidden` lists."""

    activation: str = "relu"

    def build(self) -> Callable[..., Any]:
        return functools.partial(networks.mlp, activation=self.activation)


class ResNet(Part):
    """A residual network for boards. The keys are those of `networks.resnet`."""

    channels: Count = 32
    blocks: pydantic.NonNegativeInt = 2
    width: Count = 128
    dense_blocks: pydantic.NonNegativeInt = 0
    kernel: Count = 3
    padding: Literal["same", "valid"] = "same"

    def build(self) -> Callable[..., Any]:
        return functools.partial(networks.resnet, **self.model_dump(exclude={"kind"}))


class OwnNetwork(OwnPart):
    """A user's network, or its class or factory, which also gets the section's keys."""

    def build(self) -> Any:
        found = self.named()
        if factories.is_network(found) or not callable(found):
            refuse_unknown(self.model_extra or {}, ())
            return found
        # Any second name stands for the sizes, in a function of `(key, sizes)`.
        plain = factories.with_signature(found)
        options = self.arguments(
            plain, {*factories.OFFERED, *[*inspect.signature(plain).parameters][:2]}
        )
        return functools.partial(found, **options) if options else found


def asks_for_game(part: OwnPart) -> bool:
    """Return whether a section names a factory that needs what only a game and a seed can give."""
    found = part.named()
    if not (isinstance(found, type) or inspect.isfunction(found)):
        return False
    return bool(
        {*factories.required_by(found)} - {*(part.model_extra or ())} & {*factories.OFFERED}
    )


KINDS: dict[str, type[Part]] = {"mlp": Mlp, "resnet": ResNet}

AnyNetwork = Annotated[Part, one_of(KINDS, OwnNetwork, default="mlp")]
