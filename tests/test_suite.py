"""The suite's own setup."""

import re
import subprocess
import sys

from tests.support import PROJECT
from tests.tiers import TIERS, parts


def test_a_command_can_be_interrupted_although_the_suite_runs_in_the_background():
    code = "import subprocess, tests.conftest; print(subprocess.call(['sh', '-c', 'kill -INT $$']))"
    job = ["sh", "-c", '"$0" -c "$1" & wait', sys.executable, code]
    assert subprocess.check_output(job, cwd=PROJECT, text=True) == "-2\n"


def test_every_entry_of_the_tiers_names_tests_that_exist():
    def exists(place, words):
        if not (words and place.is_file()):
            return place.exists()
        return any(words in name for name in re.findall(r"def (test_\w+)", place.read_text()))

    stale = [each for each in TIERS["quick"] + TIERS["but_not"] if not exists(*parts(each))]
    assert not stale, "mend these entries of tests/tiers.toml"
