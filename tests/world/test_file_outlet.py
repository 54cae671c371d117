"""An outlet that is one file, or a few, among others."""

import leakset
from tests.support import routes, write_world

TOOLS = """
def log(text): open("app-1.log", "a").write(text)
def name(text): open(f"app-{text}.log", "a").close()
def keep(text): open("app.txt", "a").write(text)
"""


def test_the_names_and_contents_of_the_matching_files_are_searched_and_no_others():
    calls = ("read", "log(text=last)", "name(text=last)", "keep(text=last)")
    run = leakset.sweep(write_world(TOOLS, calls, more='logs = { file = "app-*.log" }'), depth=2, workers=1)
    assert (routes(run), run.problems) == ({"read log", "read name"}, ())
