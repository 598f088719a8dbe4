"""Algorithm families written in Python."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from . import _core
from .arguments import execute

MOST_STEPS = 2_000_000  # ranks x rounds, and messages
MOST_BLOCKS = 20_000_000


@dataclass(frozen=True)
class Send:
    """A message. It carries what the sender held when the round began.

    Attributes:
        to: The receiver's rank.
        blocks: One block's number, or several.
        add: Whether the receiver adds them to its own, in place of replacing those.
        into: Where they land, if not at the same numbers.
    """

    to: int
    blocks: int | Iterable[int] = 0
    add: bool = False
    into: int | Iterable[int] = ()


@dataclass(frozen=True)
class Stage:
    """Rounds, in each of which `sends(rank, round)` gives a rank's Send, several of them, or None."""

    sends: Callable[[int, int], Send | Iterable[Send] | None]
    rounds: int = 1
    name: str = ""


class Unsuitable(Exception):
    """Raise this from a family for a rank count that it does not serve. `compare` lists the message as the reason."""


def _numbers(blocks: Any) -> list[int]:
    return [int(blocks)] if isinstance(blocks, numbers.Integral) else list(blocks)


def _sends(stage: Stage, rank: int, round_: int) -> Iterable[Send]:
    sends = stage.sends(rank, round_)
    for send in [] if sends is None else sends if isinstance(sends, Iterable) else [sends]:
        if not isinstance(send, Send):
            raise TypeError(f"a stage gives {send!r} where a collcast.Send belongs")
        yield send


def _listed(stages: Iterable[Stage], ranks: int) -> list[tuple[str, int, list[_core.Message]]]:
    """Each stage is written out before the next is asked for, so its function sees the variables as they then are."""
    listed = []
    steps = count = blocks = 0
    for number, stage in enumerate(stages):
        if not isinstance(stage, Stage):
            raise TypeError(f"a family yields {stage!r} where a collcast.Stage belongs")
        steps += ranks * max(stage.rounds, 1)
        if steps > MOST_STEPS:
            raise Unsuitable(f"its ranks x rounds are over the limit of {MOST_STEPS:,} for a family in Python")
        messages: list[_core.Message] = []
        for round_, rank in itertools.product(range(stage.rounds), range(ranks)):
            for send in _sends(stage, rank, round_):
                sent, into = _numbers(send.blocks), _numbers(send.into)
                if not all(
                    isinstance(each, numbers.Integral) and abs(int(each)) < 2**31 for each in (send.to, *sent, *into)
                ):
                    raise TypeError(f"ranks and blocks are small whole numbers, unlike those of {send!r}")
                messages.append((round_, rank, send.to, sent, into, bool(send.add)))
                count, blocks = count + 1, blocks + len(sent)
                if count > MOST_STEPS or blocks > MOST_BLOCKS:
                    raise Unsuitable(f"it has over {MOST_STEPS:,} messages or {MOST_BLOCKS:,} blocks in them")
        listed.append((stage.name or str(number), stage.rounds, messages))
    return listed


class Family:
    """What `@collcast.family` makes. Give it as `algorithm=`, or among `families=`.

    Attributes:
        name: The function's, with hyphens. As in "name:radix=4", it serves as `algorithm=` beside `families=`.
        variants: The full name of each setting of its parameters.
        collectives: The one that it writes, and those that follow from it.
    """

    def __init__(
        self,
        stages: Callable[..., Iterable[Stage]],
        collective: str,
        parameters: dict[str, Iterable[Any]],
        name: str | None = None,
        launch: str = "once",
    ) -> None:
        settings = [dict(zip(parameters, values, strict=True)) for values in itertools.product(*parameters.values())]

        def listing(ranks: int, setting: int) -> tuple[list[tuple[str, int, list[_core.Message]]], str]:
            try:
                return _listed(stages(ranks, **settings[setting]), ranks), ""
            except Unsuitable as reason:
                return [], str(reason) or f"it does not serve {ranks} ranks"

        self.name = name or stages.__name__.replace("_", "-")
        self.__doc__ = stages.__doc__
        spelled = [",".join(f"{key}={_spelled(value)}" for key, value in each.items()) for each in settings]
        self.compiled = _core.DefinedFamily(self.name, collective, spelled, launch, listing)
        self.variants = self.compiled.variants()
        self.collectives = self.compiled.collectives()

    def check(self, ranks: Iterable[int] = range(2, 17)) -> int:
        """Prove every setting and collective on these rank counts, and return the number of cases proved.

        Raises InputError with the checker's finding, or if the family serves none of the counts. A forecast proves its
        own case anyway, so no time is ever given for a wrong schedule.
        """
        proved = 0
        for count, variant, collective in itertools.product(ranks, self.variants, self.collectives):
            if count < 2 or self.compiled.unsuitable(variant, count):
                continue
            job = {"cluster": "dgx-h100", "nodes": count, "gpus_per_node": 1, "families": [self]}
            execute(
                "predict",
                [collective],
                job | {"algorithm": variant, "protocol": "simple", "channels": 1, "sizes": "1M"},
            )
            proved += 1
        if proved == 0:
            raise _core.InputError(f"{self.name}: serves none of these rank counts; give others")
        return proved

    def __repr__(self) -> str:
        return f"<family {self.name} for {', '.join(self.collectives)}>"


def _spelled(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple | list) else str(value).strip().replace(",", ";")


def family(
    collective: str, /, *, name: str | None = None, launch: str = "once", **parameters: Iterable[Any]
) -> Callable[[Callable[..., Iterable[Stage]]], Family]:
    """Define a family by a function that takes the rank count and one value of each parameter, and yields stages.

    An all-gather also gives reduce-scatter and all-reduce, and a broadcast gives reduce and all-reduce. `launch` is
    "once" for one kernel a call, or "round" for one a round.

    >>> @family("all_gather", step=[1, -1])
    ... def circle(ranks, step):
    ...     yield Stage(lambda rank, i: Send((rank + step) % ranks, (rank - i * step) % ranks), rounds=ranks - 1)
    >>> circle.check(ranks=[5])
    6
    """
    for key, values in parameters.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"{key} takes the list of values to try, such as [{values!r}]")
    return lambda stages: Family(stages, collective, parameters, name, launch)
