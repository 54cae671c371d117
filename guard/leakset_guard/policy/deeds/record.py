"""The deeds of one call."""

from collections.abc import Collection, Sequence

from leakset_guard.policy.patterns import UNKNOWN

READS, NAMES, WRITES, REPLACES = range(4)
"""What a call may do to a path. Each may do all that the one before does, and the last to all that is below it."""
ANYWHERE = UNKNOWN
"""Begins a path whose folder is not known."""
BELOW = "\1"
"""Stands between a folder and a glob, for each file at any depth that has such a name."""
CONTROLS = f"{UNKNOWN}controls"
"""Stands for a path where a command grants a request, forgets a history or removes leakset."""
ANYTHING = f"{UNKNOWN}anything"
"""Stands for a path where the call could mean any."""
TEMPORARY = "/tmp/tmp.XXXXXXXXXX"
"""Stands for a new file or folder, such as `mktemp` makes."""
MOST_PATHS = 100_000

# These are also words of a policy.
CREDENTIAL, PROJECT = "$credential", "$project"
VARIABLE, PROGRAM, TOOL = "env:", "program:", "tool:"


class Sweep:
    """A look at the files below a folder."""

    def __init__(self, names: Sequence[str] = (), skips: Collection[str] = (), is_wide: bool = True) -> None:
        self.names = names
        """Globs, of which a file must fit one. With none, any does."""
        self.others: Sequence[str] = ()
        """Globs that it must not fit."""
        self.skips = skips
        """The files that it passes over: `hidden`, `ignored` by git, or `committed`."""
        self.is_wide = is_wide
        """Whether it is taken to reach a project's `.env`."""
        self.patterns: Sequence[str] = ()
        """Only the lines that match one are shown. With none, all are."""
        self.ignores_case = True


class Read:
    def __init__(self, name: str, sweep: Sweep | None = None) -> None:
        """`name` is a path or a glob, a variable after `env:`, `CREDENTIAL` or `ANYTHING`."""
        self.name, self.sweep = name, sweep


class Send:
    def __init__(self, by: str, to: str = "", why: str = "may send anywhere") -> None:
        """`by` is a name after `program:` or `tool:`. `to` is a URL, a host, `PROJECT`, or empty if not known."""
        self.by, self.to, self.why = by, to, why


class Copy:
    """A file that gets what was read, or a text."""

    def __init__(
        self, target: str, reads: Sequence[Read] = (), text: str = "", is_tree: bool = False
    ) -> None:
        self.target, self.reads, self.text = target, reads, text
        self.is_tree = is_tree
        """Whether the files below a folder keep their names below the target."""


class Deeds:
    def __init__(self) -> None:
        self.touches: dict[str, int] = {}
        """The most that it may do to each path."""
        self.reads: list[Read] = []
        self.sends: list[Send] = []
        self.copies: list[Copy] = []
        self.fetches: tuple[Send, list[Read]] | None = None
        """A send that only asks for these reads, and so cannot carry them."""
        self.is_too_large = False

    @property
    def sendable(self) -> list[Read]:
        """The reads that the call itself may send."""
        fetched = self.fetches[1] if self.fetches and self.sends == [self.fetches[0]] else []
        return [each for each in self.reads if each not in fetched] if fetched else self.reads

    @property
    def may_change_files(self) -> bool:
        return any(how > READS for how in self.touches.values())

    def touch(self, how: int, paths: Collection[str]) -> None:
        for path in paths:
            self.touches[path] = max(how, self.touches.get(path, READS))
        self.is_too_large |= len(self.touches) > MOST_PATHS

    def give_up(self, by: str, why: str) -> None:
        """What cannot be read may read any file, and send it anywhere."""
        self.reads.append(Read(ANYTHING))
        self.sends.insert(0, Send(by, why=f"cannot be judged, because {why}"))
