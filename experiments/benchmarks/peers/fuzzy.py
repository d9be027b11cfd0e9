"""The rocket launcher's module in other libraries, each with a centroid of 100 samples."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from jaxai import fuzzy
from jaxai.fuzzy.model.rules import terms_of

Columns = dict[str, np.ndarray]

# pyfuzzylite needs an older NumPy, so it runs in another environment, once for each line it reads.
_PYFUZZYLITE = """
import sys, fuzzylite, numpy
engine = fuzzylite.FllImporter().from_file(sys.argv[1] + "/module.fll")
inputs = numpy.load(sys.argv[1] + "/inputs.npz")
columns = [inputs[variable.name].astype(float) for variable in engine.input_variables]
for _ in sys.stdin:
    for variable, column in zip(engine.input_variables, columns):
        variable.value = column
    engine.process()
    print(*engine.output_variables[0].value[:200], flush=True)
"""


def _corners(one: fuzzy.Set) -> list[float]:
    a, b, c = map(float, one.parameters)
    return {"left_shoulder": [a, a, b, c], "right_shoulder": [a, b, c, c]}.get(
        one.kind, [a, b, b, c]
    )


def ferrifuzz(module: fuzzy.Module, inputs: Columns) -> Callable[[], np.ndarray]:
    """Return ferrifuzz's batch call, which uses every core."""
    import ferrifuzz as ff

    system = ff.FuzzySystem(resolution=100)
    for side, add in ((module.inputs, system.add_input), (module.outputs, system.add_output)):
        for name, variable in side.items():
            theirs = ff.Variable(name, variable.low, variable.high)
            for set_name, one in variable.sets.items():
                theirs[set_name] = ff.mf.trapezoid(*_corners(one))
            add(theirs)
    system.add_rules([str(rule) for rule in module.rules])
    columns = {name: column.astype(float) for name, column in inputs.items()}
    return lambda: system.compute_batch(columns)["desirability"]


def scikit_fuzzy(module: fuzzy.Module, inputs: Columns) -> Callable[[], np.ndarray]:
    """Return scikit-fuzzy's call on arrays."""
    from skfuzzy import control, trapmf

    theirs = {}
    for name, variable in (module.inputs | module.outputs).items():
        role, step = (control.Antecedent, 5) if name in inputs else (control.Consequent, 1)
        theirs[name] = role(np.arange(variable.low, variable.high + 1, step), name)
        for set_name, one in variable.sets.items():
            theirs[name][set_name] = trapmf(theirs[name].universe, _corners(one))
    rules = []
    for rule in module.rules:
        terms = (*terms_of(rule.condition), *terms_of(rule.conclusions[0]))
        first, second, result = (theirs[term.variable][term.set] for term in terms)
        rules.append(control.Rule(first & second, result))
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules), cache=False)

    def run() -> np.ndarray:
        simulation.inputs({name: column.astype(float) for name, column in inputs.items()})
        simulation.compute()
        return simulation.output["desirability"]

    return run


@contextlib.contextmanager
def pyfuzzylite(module: fuzzy.Module, inputs: Columns) -> Iterator[Callable[[], np.ndarray] | None]:
    """Yield pyfuzzylite's call on arrays, if `PYFUZZYLITE_PYTHON` names a Python that has it."""
    if not (python := os.environ.get("PYFUZZYLITE_PYTHON")):
        print("PYFUZZYLITE_PYTHON isn't set, so pyfuzzylite is left out.", file=sys.stderr)
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        fuzzy.save(module.with_defuzzifier("centroid"), Path(folder, "module.fll"))
        np.savez(Path(folder, "inputs.npz"), **inputs)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([python, "-c", _PYFUZZYLITE, folder], **pipes) as process:

            def run() -> np.ndarray:
                print(file=process.stdin, flush=True)
                return np.array(process.stdout.readline().split(), float)

            yield run
