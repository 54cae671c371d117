"""All that is kept of a result."""

from collections.abc import Callable, Collection

from leakset_base.errors import InputError
from leakset_base.hints import Any
from leakset_guard.seen.detector import Scan, text_in
from leakset_guard.seen.fingerprints import fingerprints_of


class Sighting:
    """One that could not be scanned counts as holding a credential."""

    def __init__(
        self,
        result: Any,
        salt: bytes,
        deadline: float | None = None,
        own: Callable[[str], set[str]] | None = None,
    ) -> None:
        """`own` finds this machine's secrets in a text."""
        self.failure = ""
        """Why it could not be scanned."""
        self.credentials: Collection[bytes] = ()
        self.values: Collection[bytes] = ()
        """The fingerprints that matter as well if the call read a secret."""
        try:
            scan = Scan(text := text_in(result), deadline)
            credentials = scan.credentials()
            credentials |= own(text) if own else set()
            self.values = fingerprints_of(scan.values(), salt)
        except Exception as error:  # a program's own object may fail to be shown
            self.failure = (
                str(error) if isinstance(error, InputError) else f"it raised {type(error).__name__}"
            )
            credentials = set()
        self.credentials = fingerprints_of(credentials, salt)
        self.starts_rules = bool(credentials or self.failure)
