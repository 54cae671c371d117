"""Read recorded work, in leakset's own form and in those that teams already have."""

from leakset.store.work.files import read_work

__all__ = ["read_work"]
