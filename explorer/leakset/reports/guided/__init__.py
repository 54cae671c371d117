"""A guided run in words and in each format. None of it may read as clean, or as exhaustive."""

from leakset.reports.guided.wording import (
    HEADINGS,
    bounds,
    detour_sentence,
    extent,
    limits,
    scope,
    summary,
    verdict,
)

__all__ = ["HEADINGS", "bounds", "detour_sentence", "extent", "limits", "scope", "summary", "verdict"]
