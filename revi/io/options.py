"""The arguments that a model's table and a log share. Importing this does not import Arrow."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from revi.outcomes.arguments import ByState, Start, States
from revi.outcomes.names import Name


class Frame(Protocol):
    """Columns by their headers, as in a DataFrame or a dict."""

    def keys(self) -> Iterable[Hashable]: ...

    def __getitem__(self, header: Any, /) -> Any: ...


Source: TypeAlias = str | os.PathLike[str] | Frame
Choice: TypeAlias = Mapping[str, Hashable | Sequence[Hashable]]  # A role's column, several or None.
NameList: TypeAlias = Iterable[Name] | int  # The names in order, how many there are, or "seen".


class TableOptions(NamedTuple):
    """As `MDP.from_table` describes them. None has been checked."""

    discount: float
    terminal: States | None
    initial: Start | None
    arrival: ByState | None
    columns: Choice | None
    states: NameList | None
    actions: NameList | None
    encoding: str
    keep_case: bool
