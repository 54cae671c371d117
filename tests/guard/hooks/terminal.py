"""Run a command on a terminal, and press a key whenever a text shows. It is stopped after the last.

python terminal.py '[[TEXT, KEYS], ...]' COMMAND...
"""

import json
import os
import pty
import re
import select
import signal
import sys

if __name__ == "__main__":
    process, terminal = pty.fork()
    if not process:
        os.execvp(sys.argv[2], sys.argv[2:])
    for awaited, keys in json.loads(sys.argv[1]):
        shown = b""
        # Spaces may be drawn by moving the cursor.
        while awaited.replace(" ", "").encode() not in re.sub(rb"\x1b\[[\d;?]*[a-zA-Z]|\s", b"", shown):
            if not select.select([terminal], [], [], 60)[0]:
                sys.exit(f"no {awaited!r} in {shown!r}")
            shown += os.read(terminal, 1 << 16)
        # A dialog ignores keys at first, so they are pressed until the screen changes.
        while keys:
            while select.select([terminal], [], [], 0.5)[0]:
                os.read(terminal, 1 << 16)
            os.write(terminal, keys.encode())
            keys = "" if select.select([terminal], [], [], 1)[0] else keys
    os.kill(process, signal.SIGKILL)
