import contextlib
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import pytest

from jaxai import cli
from jaxai.core.execution import compiling, loops


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("exhaustive"):
            item.add_marker(pytest.mark.slow)


def pytest_runtest_teardown(item, nextitem):
    # Kept to the end, the slow tests' compiled programs would near Linux's limit on memory maps.
    if item.get_closest_marker("slow") and nextitem and nextitem.path != item.path:
        jax.clear_caches()


@pytest.fixture(scope="session")
def data():
    """The folder of public test files."""
    if not os.environ.get("JAXAI_TEST_DATA"):
        pytest.skip("JAXAI_TEST_DATA doesn't name the folder of public test files")
    return Path(os.environ["JAXAI_TEST_DATA"]).resolve()


@pytest.fixture
def compilations():
    """A context manager that lists the programs compiled inside it."""

    @contextlib.contextmanager
    def listing():
        found = []
        compiling._threads().shutdown()  # so that no earlier test's program ends in here
        compiling._threads.cache_clear()

        def listen(event, duration, **facts):
            if event.endswith("backend_compile_duration"):
                found.append(facts.get("fun_name"))

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            yield found
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return listing


@pytest.fixture
def as_on_a_gpu():
    """A context manager in which programs get the form that they have on a GPU."""

    @contextlib.contextmanager
    def pretending():
        jax.clear_caches()  # so that no program that was traced for a CPU is reused
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(jax, "default_backend", lambda: "gpu")
            # A CPU's compiler takes minutes over a step that is written out many times.
            patch.setattr(loops, "_MOST_UNROLLED_OPERATIONS", 0)
            yield
        jax.clear_caches()

    return pretending


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["jaxai", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return run
