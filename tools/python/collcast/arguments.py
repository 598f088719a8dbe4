"""From Python's values to a command's operands and flags."""

from __future__ import annotations

import json
import numbers
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeAlias

from . import _core
from .result import Result

if TYPE_CHECKING:
    from .families import Family

Text: TypeAlias = "str | os.PathLike[str]"
Setting: TypeAlias = (
    "Text | SupportsFloat | Iterable[Text | SupportsFloat] | Mapping[str, Any] | Cluster | Family | None"
)


def plain(value: object) -> object:
    """None and booleans as they are, scalars as bytes, and the rest as lists and dictionaries of those."""
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # NumPy's scalars
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if isinstance(value, numbers.Real):  # pandas turns whole numbers into floats
        return str(int(float(value)) if isinstance(value, float) and value.is_integer() else value).encode()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    raise TypeError(f"a flag cannot take a {type(value).__name__}; give a number, text, a path or a list of those")


def prepared(
    operands: Iterable[object], flags: Mapping[str, Any]
) -> tuple[list[object], dict[str, object], list[_core.DefinedFamily]]:
    """The arguments of the compiled module's functions."""
    from .families import Family

    flags = dict(flags)
    given = flags.pop("families", None) or ()
    families = [given] if isinstance(given, Family) else list(given)
    if isinstance(flags.get("algorithm"), Family):
        families.append(flags["algorithm"])
        flags["algorithm"] = flags["algorithm"].name
    if not all(isinstance(each, Family) for each in families):
        raise TypeError("families takes a list of what @collcast.family returns")
    families = list(dict.fromkeys(families))
    if len({each.name for each in families}) < len(families):
        raise _core.InputError("families: two of them have the same name; rename one")
    if isinstance(flags.get("cluster"), Cluster):
        flags = flags.pop("cluster").flags | {key: value for key, value in flags.items() if value is not None}
    keywords = {key: plain(value) for key, value in flags.items()}
    return [plain(operand) for operand in operands], keywords, [each.compiled for each in families]


def execute(command: str, operands: Iterable[object], flags: Mapping[str, Any]) -> Result:
    data, text, notes, passed = _core.run(command, *prepared(operands, flags))
    return Result(json.loads(data), text.decode(errors="replace"), notes, passed)


class Cluster:
    """A checked description of a cluster, to give as `cluster=`. Flags beside it override its own.

    >>> Cluster("dgx-h100", nodes=16, nic_rate="200Gb/s").replace(nodes=32)
    Cluster(cluster='dgx-h100', nodes=32, nic_rate='200Gb/s')
    """

    def __init__(self, cluster: Text | None = None, **flags: Any) -> None:
        """Start from a preset or a file, or from `gpu=`, with any of the cluster flags."""
        self.flags = {key: value for key, value in {"cluster": cluster, **flags}.items() if value is not None}
        self.show()

    def replace(self, **flags: Any) -> Cluster:
        """A copy with these flags changed."""
        return Cluster(**self.flags | flags)

    def show(self) -> Result:
        """What was understood: links, switches and NCCL's channels."""
        return execute("clusters show", (), self.flags)

    def save(self, path: Text) -> None:
        """Write the cluster file that `--cluster` reads."""
        execute("clusters show", (), self.flags | {"output": path})

    def __repr__(self) -> str:
        return f"Cluster({', '.join(f'{key}={value!r}' for key, value in self.flags.items())})"
