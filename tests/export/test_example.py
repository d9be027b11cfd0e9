"""The example that goes from evolution to a C program."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.export.tools import require


@pytest.mark.slow
def test_the_exported_forager_gathers_in_sun_and_shelters_in_rain(tmp_path):
    require("c")
    for name in ("make.sh", "distil.yaml", "main.c"):
        shutil.copy(Path(__file__).parents[2] / "examples/forager" / name, tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command, variables = ["sh", tmp_path / "make.sh"], os.environ | {"PATH": path}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    clear, rain = (int(line[25:28]) for line in done.stdout.splitlines()[-5:-3])
    assert clear > 80 and rain < 20
