"""`leakset hook CLIENT`: one event in, one answer out.

Most clients let a call through if its hook crashes or is too slow. So every failure is caught and
answered with a refusal, well within the client's time. The process starts for each call, so this
reads its own options, and the modules that it imports load nothing heavy.
"""

import _signal  # type: ignore[import-not-found]  # `signal` builds three enums
import json
import os

from leakset_base.errors import InputError, LeaksetError
from leakset_base.hints import Any, NoReturn
from leakset_base.text import to_bytes
from leakset_guard.hooks.events import SECONDS, Client, HookAnswer, HookFiles

_BLOCKS = 2
_SIGNALS = (_signal.SIGALRM, _signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP)


def run(name: str, options: list[str]) -> NoReturn:
    """Takes over the process."""
    try:
        for number in _SIGNALS:
            _signal.signal(number, _give_up)
        _signal.alarm(SECONDS)
        client: Any = __import__(f"leakset_guard.hooks.clients.{name.replace('-', '_')}", fromlist=["read"])
        answer = _answer(client, name, options)
        for number in _SIGNALS:
            _signal.signal(number, _signal.SIG_IGN)
        _write(1, answer.stdout)
    except BaseException as error:
        answer = HookAnswer("", _blocked(error), _BLOCKS)
    try:
        _write(2, answer.stderr)
    finally:
        os._exit(answer.status)


def _answer(client: Client, name: str, options: list[str]) -> HookAnswer:
    event: dict[str, Any] = {}
    try:
        event = _event()
        if (read := client.read(event)) is None:
            return client.consent(event)
        if not read.conversation:
            raise InputError("the event names no chat")
        from leakset_guard.hooks.handlers import take
        from leakset_guard.hooks.hook_files import open_state

        files = _files(name, options)
        state = open_state(files, event, SECONDS / 2)
        objection = take(event, read, client, files, state)
        state.close()
    except Exception as error:
        return client.objection(event, "deny", _blocked(error))
    if objection:
        return client.objection(event, objection[0], f"leakset: {objection[1]}")
    return client.consent(event)


def _event() -> dict[str, Any]:
    data = b"".join(iter(lambda: os.read(0, 1 << 20), b""))
    try:
        event = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the event on stdin is not JSON ({error})") from None
    if not isinstance(event, dict):
        raise InputError("the event on stdin is not a JSON object")
    return event


def _files(client: str, options: list[str]) -> HookFiles:
    words = [part for each in options for part in (each.split("=", 1) if each.startswith("--") else [each])]
    given = dict(zip(words[::2], words[1::2], strict=False))
    is_whole = given.keys() - {"--settings"} == {"--policy", "--state"} and all(given.values())
    if len(words) != 2 * len(given) or not is_whole:
        raise InputError(f"the hook takes --policy FILE and --state FILE, not '{' '.join(options)}'")
    return HookFiles(
        client, **{key[2:]: os.path.abspath(os.path.expanduser(each)) for key, each in given.items()}
    )


def _give_up(number: int, frame: object) -> NoReturn:
    raise InputError(f"it took more than {SECONDS} s" if number == _signal.SIGALRM else "it was stopped")


def _blocked(error: BaseException) -> str:
    cause = str(error) if isinstance(error, LeaksetError) else f"{type(error).__name__}: {error}"
    return f"leakset blocked this, because its hook could not decide: {cause}"


def _write(descriptor: int, text: str) -> None:
    rest = to_bytes(text + "\n" * (not text.endswith("\n"))) if text else b""
    while rest:
        rest = rest[os.write(descriptor, rest) :]
