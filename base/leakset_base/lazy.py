"""Public names that are imported on first use, since every worker and every `--help` imports a package.

They are listed once, in the package's stub. lazy-loader reads stubs too, but cannot take a name from
another package.
"""

from collections.abc import Callable


def public_names(package: str, file: str) -> tuple[Callable[[str], object], list[str]]:
    """A package's `__getattr__` and `__all__`, from the lines `from MODULE import NAME as NAME` of its stub."""
    with open(f"{file}i", encoding="utf-8") as stub:
        imports = [line.split() for line in stub if line.startswith("from ")]
    modules = {name: module for _, module, _, name, _, _ in imports}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(__import__(modules[name], fromlist=[name]), name)

    return find, sorted(modules)
