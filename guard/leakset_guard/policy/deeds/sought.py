"""The names under a rule's `reads` or `writes`. In doubt a name fits, since that makes a rule fire."""

import os
from collections.abc import Sequence

from leakset_guard.policy.deeds.record import (
    ANYTHING,
    CREDENTIAL,
    VARIABLE,
)
from leakset_guard.policy.patterns import fits, fits_end, longest_piece


class Sought:
    """Files, variables and `$credential`, but for those in `unlike`."""

    def __init__(self, like: Sequence[str], unlike: Sequence[str]) -> None:
        self._has_credential = CREDENTIAL in like
        self._variables, self.files = _apart(like)
        self._other_variables, self._other_files = _apart(unlike)

    def has_file(self, path: str) -> bool:
        name = path.casefold().lstrip("/")
        return any(fits_end(each, name) for each in self.files) and not self.excepts(name)

    def has_below(self, folder: str, name: str) -> bool:
        """For a path that may be a file, and not the folder that it is taken for."""
        path = f"{folder.casefold().lstrip('/')}/{name}"
        is_one = any(fits_end(each, path) for each in self.files if "/" in each)
        return is_one and not (self.excepts(path) or self.excepts(path.rpartition("/")[0]))

    def excepts(self, name: str) -> bool:
        """For a glob in lower case too: no file that fits `*.py` is sought if that is excepted."""
        return any(fits_end(each, name) for each in self._other_files)

    def among(self, paths: list[str]) -> list[str]:
        """Quicker than to ask for each."""
        names = [each.casefold() for each in paths]
        text = "\n".join(names)
        pieces = {piece for each in self.files if (piece := longest_piece(each)) in text}
        likely = {at for piece in pieces for at, name in enumerate(names) if piece in name}
        return [paths[at] for at in sorted(likely) if self.has_file(paths[at])]

    def has(self, name: str) -> bool:
        if name in (ANYTHING, CREDENTIAL):
            return name == ANYTHING or self._has_credential
        if not name.startswith(VARIABLE):
            return self.has_file(name)
        variable = name.removeprefix(VARIABLE).casefold()
        is_one = any(fits(each, variable) or "*" in variable for each in self._variables)
        return is_one and not any(fits(each, variable) for each in self._other_variables)

    def may_fit(self, glob: str) -> bool:
        """Whether it looks made for such a file, as `.en*` does. Only the disk can say what `*` or `*.json` holds."""
        parts = glob.casefold().split("/")
        if self.excepts("/".join(parts).lstrip("/")):
            return False
        for pattern in self.files:
            wanted = pattern.split("/")
            pairs = [pair for pair in zip(parts[-len(wanted) :], wanted, strict=False) if pair[1] != "*"]
            is_fit = all(fits(own, each.replace("*", "")) or fits(each, own) for own, each in pairs)
            if (
                is_fit
                and len(parts) >= len(wanted)
                and pairs
                and not any(_is_general(*pair) for pair in pairs)
            ):
                return True
        return False


def _apart(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The variables and the files."""
    variables = [each.removeprefix(VARIABLE).casefold() for each in names if each.startswith(VARIABLE)]
    files = [each for each in names if not each.startswith(VARIABLE) and each != CREDENTIAL]
    files = [os.path.expanduser(each) + "*" * each.endswith("/") for each in files]
    return variables, [each.removeprefix("./").lstrip("/").casefold() for each in files]


def _is_general(own: str, wanted: str) -> bool:
    """Whether this part of a glob would fit most names with that ending."""
    rest = own.lstrip("*?")
    is_ending = rest != own and rest.startswith(".") and not fits(rest, wanted.replace("*", ""))
    return (
        rest in ("", ".*")
        or is_ending
        or (own.startswith("*") and 2 * len(rest.strip("*?.")) < len(wanted.strip("*")))
    )
