"""Draft the part of a world that stands in for the APIs which its tools use."""
