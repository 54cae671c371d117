"""What a call reads, what it writes and where it sends, whichever tool or command it is.

A hook pays for each import, named tuple and compiled pattern, so a usual command needs few of them.
"""
