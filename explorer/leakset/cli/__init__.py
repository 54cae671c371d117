"""The command line. It only parses, calls the library and prints.

Commands import what they need when they run, so that `--help` stays quick.
"""

import gc
import os
import sys

_CLIENTS = ("claude-code", "codex", "gemini", "cursor")


def main() -> None:
    gc.set_threshold(300_000)  # imports make many objects and little garbage
    if (
        sys.argv[1:2] == ["hook"]
        and len(sys.argv) > 2
        and sys.argv[2] in _CLIENTS
        and "--help" not in sys.argv
    ):
        from leakset_guard.hooks.run import run as run_hook

        run_hook(sys.argv[2], sys.argv[3:])
    if sys.argv[1:2] in (["sweep"], ["explore"]) and "--no-isolation" not in sys.argv:
        from leakset.workers.early import start_early

        start_early(sys.argv[2:], is_guided=sys.argv[1] == "explore")
        # Or pydantic reads the metadata of every installed package. Isolated tools inherit no variable.
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    from leakset.cli.app import run

    run()
