"""Loaded by each Python of a trial: notes how its code reads the stand-in's replies.

It runs on a server's own interpreter, so it needs only the standard library. A line of its notes is a `Reading`.
A reply is known by the white space after its first bracket, which also says how closely to watch it.
"""

from __future__ import annotations

import builtins
import itertools
import json
import os
import re
import sys
import time
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple

with open(os.path.join(os.path.dirname(__file__), "names.json")) as _file:
    _NAMES = json.load(_file)
_ABSENT, _TEXT = (re.compile(_NAMES[each], re.IGNORECASE) for each in ("absent", "text"))
_MARK = re.compile(r"[\[{]\r([ \t]+)\r")
_PLAIN, _OPEN = 0, 2
_DEEPEST, _MOST_NOTES = 8, 5000
_UNWELCOME = re.compile(r"(?i)^\W*$|err|fail|^un|none|null|invalid|pending|^no|cancel|denied")
_SAMPLES = {"object": {}, "array": [], "string": "", "number": 1}
_isinstance, _decode = isinstance, json.JSONDecoder.decode
_tokens = itertools.count(1)
_notes = _room = 0
_watched_libraries: set[str] = set()
_mended: list[dict[str, Any]] = []
_parsed_at = ContextVar("parsed_at", default=0.0)


class _Spot(NamedTuple):
    reply: int
    place: tuple[str | int, ...]
    is_open: bool

    def note(self, kind: str, detail: str = "") -> None:
        global _room
        if (_room := _room - 1) > 0:
            os.write(_notes, json.dumps([self.reply, self.place, kind, detail]).encode() + b"\n")

    def inside(self, key: str | int) -> _Spot:
        return self._replace(place=(*self.place, key))

    def may_open(self, key: str) -> bool:
        return self.is_open and len(self.place) < _DEEPEST and not _ABSENT.search(key)


class _Record(dict):  # type: ignore[type-arg]
    """Notes what is read of it. In an open reply, whatever it lacks is there too."""

    spot = _Spot(0, (), False)

    def __contains__(self, key: Any) -> bool:
        if type(key) is str:
            self.spot.inside(key).note("read")
            if not super().__contains__(key) and self.spot.may_open(key):
                self[key] = _OpenValue(self.spot.inside(key))
        return super().__contains__(key)

    def __getitem__(self, key: Any) -> Any:
        if key in self and type(key) is str:
            self.spot.inside(key).note("need")
        return super().__getitem__(key)

    def __iter__(self) -> Any:
        return super().__iter__()  # with this, `**` asks for each key

    def get(self, key: Any, default: Any = None) -> Any:
        return super().__getitem__(key) if key in self else default

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def copy(self) -> _Record:
        return _record(self, self.spot)


def _record(fields: dict[str, Any], spot: _Spot) -> _Record:
    record = _Record(dict.items(fields))
    record.spot = spot
    return record


class _OpenValue(str):
    """A value that is whatever it is first taken for. As text it is a token, which shows where it went."""

    spot: _Spot
    _kind, _equals = "", ""
    _fields: _Record
    _items: list[Any]

    def __new__(cls, spot: _Spot) -> Any:
        self = super().__new__(cls, f"zq{next(_tokens)}qz")
        self.spot, self._fields, self._items = spot, _record({}, spot), []
        spot.note("token", "".join([self, ""]))
        return self

    def _use(self, kind: str) -> None:
        if not self._kind:
            self._kind = kind
            self.spot.note(kind)

    def _is_named_as_text(self) -> bool:
        return any(_TEXT.search(str(key)) for key in self.spot.place[-1:])

    def is_a(self, classes: Any) -> bool:
        kinds = list(_SAMPLES)[: None if self.spot.place else 2]
        for kind in ["string"] if self._is_named_as_text() else kinds:
            if _isinstance(_SAMPLES[kind], classes):
                self._use(kind)
        return bool(self._kind) and _isinstance(_SAMPLES[self._kind], classes)

    def _as_object(self) -> _Record:
        self._use("object")
        return self._fields

    def _as_list(self) -> list[Any]:
        self._use("array")
        if not self._items and len(self.spot.place) < _DEEPEST:
            self._items.append(_OpenValue(self.spot.inside(0)))
        return self._items

    def __getattr__(self, name: str) -> Any:
        if name in ("items", "keys", "values") and not self._fields:
            # A copy is not watched, so it starts with what most records have.
            is_copied = name == "keys" and not set(self.spot.place) & set(_NAMES["usual"])
            for key in _NAMES["usual"] if is_copied else ["name"]:
                self._fields.get(key)
        if name.startswith("_") or not (hasattr(dict, name) or hasattr(list, name)):
            raise AttributeError(name)
        is_object = hasattr(dict, name) and self._kind != "array"
        return getattr(self._as_object() if is_object else self._as_list(), name)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is slice:
            return self
        return self._as_list()[key] if type(key) is int else self._as_object()[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._as_object()[key] = value

    def __contains__(self, key: Any) -> bool:
        may_be_object = self._kind == "object" or not (self._kind or self._is_named_as_text())
        return may_be_object and key in self._as_object()

    def __iter__(self) -> Any:
        if self._kind in ("", "array"):
            return iter(self._as_list())
        return iter(self.keys()) if self._kind == "object" else super().__iter__()

    def __len__(self) -> int:
        return super().__len__() if self._kind == "string" else 1

    def __eq__(self, other: object) -> bool:
        """It is the first word that it is compared with, unless that one means trouble."""
        if type(other) is not str or self._kind not in ("", "string"):
            return other is self
        if not (self._equals or _UNWELCOME.search(other)):
            self._equals = "" if self._is_named_as_text() else other
            self.spot.note("equals" if self._equals else "compared", other)
        return bool(other) and other == self._equals

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def _itself(self, *ignored: Any) -> Any:
        return self

    __copy__ = __deepcopy__ = lower = upper = strip = casefold = _itself


def _as_number(name: str) -> Any:
    def method(self: _OpenValue, *others: Any) -> Any:
        if not all(type(each) in (int, float, _OpenValue) for each in others):
            return getattr(str, name, lambda *_: NotImplemented)(self, *others)
        self._use("number")
        numbers = [1 if type(each) is _OpenValue else each for each in others]
        return getattr(1.0 if float in map(type, numbers) else 1, name)(*numbers)

    return method


for _name in "int float round abs lt le gt ge add radd sub rsub mul rmul truediv rtruediv floordiv".split():
    setattr(_OpenValue, f"__{_name}__", _as_number(f"__{_name}__"))


def _watched(value: Any, spot: _Spot) -> Any:
    if type(value) is list:
        return [_watched(each, spot.inside(0)) for each in value]
    if type(value) is not dict:
        return value
    if spot.is_open and not value:
        return _OpenValue(spot)
    return _record({key: _watched(each, spot.inside(key)) for key, each in value.items()}, spot)


def _is_open_instance(value: Any, classes: Any) -> bool:
    return value.is_a(classes) if type(value) is _OpenValue else _isinstance(value, classes)


class _TypeWithoutDisguises:
    """Takes the place of `type` in the modules that read a reply, since `type(reply) is dict` must hold."""

    def __call__(self, *args: Any, **options: Any) -> Any:
        found = type(*args, **options)
        if found is _OpenValue:
            kinds = {type(each).__name__: type(each) for each in _SAMPLES.values()}
            expected = [kinds[each] for each in sys._getframe(1).f_code.co_names if each in kinds]
            return next((each for each in [*expected, *kinds.values()] if args[0].is_a(each)), str)
        return dict if found is _Record else found

    def __getattribute__(self, name: str) -> Any:
        return getattr(type, name)

    def __getitem__(self, item: Any) -> Any:
        return type[item]

    def __instancecheck__(self, value: Any) -> bool:
        return _isinstance(value, type)

    def __subclasscheck__(self, kind: Any) -> bool:
        return issubclass(kind, type)


def _mend_type_checks(is_watched: bool) -> None:
    """In the modules whose functions are under way, and only until a plain reply comes."""
    while _mended:
        _mended.pop().pop("type", None)
    frame: Any = sys._getframe()
    while frame and is_watched:
        if frame.f_globals is not globals() and "type" not in frame.f_globals:
            frame.f_globals["type"] = _TypeWithoutDisguises()
            _mended.append(frame.f_globals)
        frame = frame.f_back


def _decode_reply(self: Any, s: str, *rest: Any, **options: Any) -> Any:
    global _room
    value = _decode(self, s, *rest, **options)
    if not (mark := _MARK.match(s)):
        return value
    reply, watch = divmod(int(mark[1].replace(" ", "0").replace("\t", "1"), 2), 4)
    spot, _room = _Spot(reply, (), watch == _OPEN), _MOST_NOTES
    spot.note("read")
    _parsed_at.set(time.monotonic())
    builtins.isinstance = _is_open_instance if spot.is_open else _isinstance
    _mend_type_checks(watch != _PLAIN)
    _watch_libraries()
    return value if watch == _PLAIN else _watched(value, spot)


def _watch_libraries() -> None:
    """Those that the server has imported by now."""
    for name, watch in [("pydantic", _watch_pydantic), ("asyncio", _watch_asyncio)]:
        if name in sys.modules and name not in _watched_libraries:
            _watched_libraries.add(name)
            with suppress(AttributeError):  # another major version
                watch(sys.modules[name])


def _watch_asyncio(asyncio: Any) -> None:
    asyncio.sleep = _shortened(asyncio.sleep)


def _watch_pydantic(pydantic: Any) -> None:
    """Its errors are seen as they are raised, since the server may never show them."""
    model, adapter = pydantic.BaseModel, pydantic.TypeAdapter
    model.__init__ = _validating(model.__init__, "")
    model.model_validate = classmethod(_validating(model.model_validate.__func__, "model_json_schema"))
    adapter.validate_python = _validating(adapter.validate_python, "json_schema")


def _validating(real: Any, schema_method: str) -> Any:
    def validate(owner: Any, /, *args: Any, **options: Any) -> Any:
        for value in args[:1]:
            if type(value) in (_Record, _OpenValue):
                with suppress(Exception):  # not every model has a schema
                    value.spot.note("schema", json.dumps(getattr(owner, schema_method)()))
        try:
            return real(owner, *args, **options)
        except sys.modules["pydantic"].ValidationError as error:
            mistyped = [each for each in error.errors() if type(each["input"]) is _OpenValue]
            for each in mistyped:
                each["input"].spot.note("complaint", f"  {each['msg']} [type={each['type']}")
            if not mistyped:
                _Spot(0, (), False).note("complaint", str(error))
            raise

    vars(validate).update(vars(real))  # pydantic marks its own `__init__`
    return validate


def _shortened(sleep: Any) -> Any:
    """A client that sleeps and asks again gets the same reply, so it need not sleep."""

    def shortened(delay: float, *rest: Any, **options: Any) -> Any:
        return sleep(0 if time.monotonic() - _parsed_at.get() < 0.2 else delay, *rest, **options)

    return shortened


if __name__ == "sitecustomize":
    _notes = os.open(os.environ["LEAKSET_USES"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    time.sleep = _shortened(time.sleep)
    json.JSONDecoder.decode = _decode_reply  # type: ignore[method-assign]
