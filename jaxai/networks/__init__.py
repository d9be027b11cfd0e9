"""Small neural networks as pytrees, and the agent that they or other libraries' networks drive."""

from jaxai.core.libraries.calls import predict
from jaxai.networks.inputs import input_shape
from jaxai.networks.layers import MLP, RNN, mlp, rnn
from jaxai.networks.policies import Policy, policy
from jaxai.networks.residual import ResNet, resnet

__all__ = [
    "MLP",
    "RNN",
    "Policy",
    "ResNet",
    "input_shape",
    "mlp",
    "policy",
    "predict",
    "resnet",
    "rnn",
]
