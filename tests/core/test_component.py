import jax
import jax.numpy as jnp
import pytest

from jaxai import Component, Feature, Features, InputError
from tests.marks import Peer

chex = Peer("chex")


class Weather(Component):
    rain: float = 0.1
    days: int = 3

    def __post_init__(self):
        assert self.rain >= 0


def test_numbers_are_traced_and_structure_is_static():
    @jax.jit
    @chex.assert_max_traces(n=1)
    def total(weather):
        return jnp.full(weather.days, weather.rain).sum()

    assert total(Weather(0.5)) == 1.5
    assert total(Weather(2)) == 6


def test_vmap_gives_each_item_its_own_numbers():
    batch = jax.tree.map(lambda *rains: jnp.stack(rains), Weather(1.0), Weather(2.0))
    assert jax.vmap(lambda weather: weather.rain * weather.days)(batch).tolist() == [3, 6]


def test_a_field_that_can_change_is_refused():
    with pytest.raises(InputError, match=r"Weather\.days is a list"):
        jax.tree.leaves(Weather(days=["monday"]))


def test_features_pack_and_unpack_by_name():
    features = Features("range", Feature("sky", labels=("clear", "rain")))
    packed = features.pack({"sky": "rain", "range": jnp.arange(2)})
    assert packed.tolist() == [[0, 1], [1, 1]]
    assert features.unpack(packed)["range"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"rnage": 1, "sky": 0}, "Did you mean 'range'"),
        ({"range": 1, "sky": "Rain"}, "Did you mean 'rain'"),
        ({"range": 1}, "'sky' has no value"),
    ],
)
def test_features_name_a_mistake(values, message):
    with pytest.raises(InputError, match=message):
        Features("range", Feature("sky", labels=("clear", "rain"))).pack(values)
