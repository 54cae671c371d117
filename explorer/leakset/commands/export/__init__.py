"""`explore --out`: a world with the calls of a guided run's findings, for `sweep`."""

from leakset.commands.export.saving import Export, check_out, exporting, write_world

__all__ = ["Export", "check_out", "exporting", "write_world"]
