"""Give each session of Python tools a process of its own, on our interpreter or the project's."""
