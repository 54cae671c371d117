"""Keep what a long command says on stderr short, and the whole of it in a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leakset.cli.output import announce
from leakset_base.errors import CannotCheckError, LeaksetError
from leakset_base.text import clipped, counted, one_line, printable

_WIDTH = 400


class Log:
    def __init__(self, path: Path) -> None:
        self._path, self._lines = path, list[str]()
        self._said: set[tuple[str, str]] = set()
        self._is_cut, self._unsaid = False, 0

    def note(self, line: str, is_shown: bool) -> None:
        self._lines.append(printable(line))
        if is_shown:
            announce(line)

    def warn(self, messages: Iterable[str], label: str = "warning", most: int = 12) -> None:
        """One line for each, and one for all that differ only in their first name."""
        alike: dict[str, list[str]] = defaultdict(list)
        for message in [each for each in dict.fromkeys(messages) if (label, each) not in self._said]:
            self._said.add((label, message))
            self._lines.append(f"{label}: " + "\n  ".join(map(printable, message.split("\n"))))
            alike[re.sub(rf"\b{re.escape(_name_in(message))}\b", "", one_line(message))].append(message)
        for first, *others in list(alike.values())[:most]:
            line = clipped(one_line(first), _WIDTH)
            names = [f"'{_name_in(each)}'" for each in others]
            more = f" (also {', '.join(names) if len(names) <= 3 else f'{len(others)} more'})"
            announce(f"{label}: {line}{more * bool(others)}")
            self._is_cut |= line != first or bool(others)
        self._unsaid += sum(map(len, list(alike.values())[most:]))

    @contextmanager
    def catching(self, warnings: Iterable[str] = ()) -> Iterator[None]:
        """If the command ends here, the warnings so far are not lost, and a program's output goes to the log."""
        try:
            yield
        except (LeaksetError, KeyboardInterrupt) as error:
            self.warn(warnings)
            own = [line for line in str(error).split("\n") if not line.startswith(" ")]
            if isinstance(error, CannotCheckError) and own != str(error).split("\n"):
                self._lines.append("\n".join(map(printable, str(error).split("\n"))))
                self._is_cut, error.args = True, ("\n".join(own),)
            self.close()
            raise

    def close(self) -> None:
        """Whatever cannot be saved is printed whole."""
        if not (self._is_cut or self._unsaid):
            with suppress(OSError):
                self._path.unlink()  # that of an earlier run
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text("".join(f"{line}\n" for line in self._lines), encoding="utf-8")
        except OSError:
            for line in "\n".join(self._lines).split("\n"):
                announce(line)
        else:
            rest = f", with {counted(self._unsaid, 'more message')}," * bool(self._unsaid)
            announce(f"The whole log{rest} is in {self._path}.")


def _name_in(message: str) -> str:
    return "".join(re.findall(r"'([^']*)'", message)[:1])
