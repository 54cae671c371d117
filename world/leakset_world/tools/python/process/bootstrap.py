"""Start the host of the tools on an interpreter that lacks leakset.

This is run as a script, so any Python must be able to parse it. It loads leakset's two lowest packages
by their paths: the folder that holds them also holds other packages, which the tools must not get.
"""

import os
import sys

OLDEST = (3, 11)
TOO_OLD = 78


def main():  # type: ignore[no-untyped-def]
    if sys.version_info < OLDEST:
        sys.exit(TOO_OLD)
    from importlib import import_module, util

    if not getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    incoming, outgoing = map(int, sys.argv[1:3])
    for folder in sys.argv[3:]:
        spec = util.spec_from_file_location(os.path.basename(folder), os.path.join(folder, "__init__.py"))
        assert spec
        sys.modules[spec.name] = util.module_from_spec(spec)
    del sys.argv[1:]
    import_module("leakset_world.tools.python.process.host").main(incoming, outgoing)


if __name__ == "__main__":
    main()  # type: ignore[no-untyped-call]
