"""The names from `typing` that a hook's modules use. To import that module takes a tenth of the time that a hook has.

A type checker sees the real ones. When the code runs, the hints say nothing, so none of them may be looked into.
"""

from collections import namedtuple

__all__ = ["TYPE_CHECKING", "Any", "Literal", "NamedTuple", "NoReturn", "Protocol"]
TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, Literal, NamedTuple, NoReturn, Protocol
else:
    Any = NoReturn = Protocol = object

    class Literal:
        def __class_getitem__(cls, values):
            return str

    class _Tuples(type):
        def __new__(cls, name, bases, body):
            if not bases:
                return super().__new__(cls, name, bases, body)
            fields = type(name, (), dict(body)).__annotations__
            made = namedtuple(name, fields, defaults=[body[each] for each in fields if each in body])
            for key in body.keys() - fields.keys():
                setattr(made, key, body[key])
            return made

    class NamedTuple(metaclass=_Tuples):
        pass
