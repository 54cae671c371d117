"""A client's settings come in layers, of which the later ones win."""

import getpass
import plistlib
import sys
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from leakset_base.documents.reading import Document, value_at
from leakset_base.errors import InputError
from leakset_guard.places import managed_folder

ROOT, IS_MAC = Path("/"), sys.platform == "darwin"
OFF = "turns the hook off"


def last(layers: list[Document], *keys: str) -> tuple[Any, str]:
    """A setting and its place, from the last layer that has it."""
    values = [(value_at(each.data, *keys), each.place(*keys)) for each in reversed(layers)]
    return next((each for each in values if each[0] is not None), (None, ""))


def up_to_repository(folder: Path | None = None) -> list[Path]:
    """From the top of the git repository down to this or the current folder, or that folder alone."""
    folder = folder or Path.cwd()
    folders = [folder, *folder.parents]
    top = next((index for index, each in enumerate(folders) if (each / ".git").exists()), 0)
    return folders[top::-1]


def system_folder(client: str) -> Path:
    return ROOT / managed_folder(client, IS_MAC).lstrip("/")


def managed_preferences(domain: str) -> list[Document]:
    """What a device profile has set on macOS, for all users and for this one."""
    folder, found = ROOT / "Library/Managed Preferences", []
    for path in (
        [folder / f"{domain}.plist", folder / getpass.getuser() / f"{domain}.plist"] if IS_MAC else ()
    ):
        try:
            found += [Document(str(path), plistlib.loads(path.read_bytes()), {})] if path.exists() else []
        except (OSError, ValueError, ExpatError) as error:
            raise InputError(f"{path}: may turn the hook off, and cannot be read: {error}") from None
    return found
