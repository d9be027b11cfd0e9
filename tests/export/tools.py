"""The languages, and the comparison that most tests make."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from jaxai import export
from jaxai.export.checking.running import find_tool

LANGUAGES = ["c", "csharp", "js", "gdscript"]
GDPARSE = os.environ.get("GDPARSE")  # gdtoolkit's parser of Godot 4's language
STRICT = "-std=c99 -Wall -Wextra -pedantic -Werror -O1"
SANITIZED = f"{STRICT} -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


def require(language):
    if find_tool(language) is None:
        pytest.skip(f"nothing here runs {language}")


def assert_agrees(agent, env=None, languages=LANGUAGES, **options):
    """Run each language that is installed. C runs with every warning, and sanitized."""
    found = [language for language in languages if find_tool(language)]
    found or require(languages[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CFLAGS", SANITIZED)
        for language in found:
            agreement = export.check(agent, language, env=env, **options)
            assert agreement, str(agreement)
            assert agreement.ties <= agreement.decisions / 20, str(agreement)
    if "gdscript" in languages and GDPARSE:
        with tempfile.TemporaryDirectory() as folder:
            export.save(agent, path := Path(folder, "agent.gd"), "gdscript", env=env, **options)
            done = subprocess.run([GDPARSE, path], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
