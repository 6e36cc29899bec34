"""Which column of a table has which role: the one that `columns=` names, or a plain header."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from revi.io.options import Choice

NUMERIC = {"probability", "reward", "count", "lower", "upper", "distance"}
NAMING = ("state", "action", "next_state")  # These may take several columns.

# The headers that plainly mean each role, beside its own name. A plural of a word counts too.
_SPELLINGS = {
    "state": "s from fromstate statefrom currentstate idstatefrom obs observation",
    "action": "a idaction",
    "next_state": "next to tostate stateto statenext successor sprime snext idstateto "
    "nextobs nextobservation",
    "probability": "p prob probabilities",
    "reward": "r",
    "terminated": "isterminated terminate termination terminal isterminal",
    "done": "dones isdone end ends ended isend episodeend episodeended episodedone endofepisode "
    "finished isfinished gameover",
    "truncated": "istruncated truncate truncation trunc timeout timedout istimeout timelimit "
    "timelimittruncated infotimelimittruncated",
    "model": "idoutcome",
    "count": "",
    "lower": "lowerbound",
    "upper": "upperbound",
    "distance": "",
    "initial": "",
    "arrival_reward": "",
    "listed": "",
}
_SHORTEST_WITH_PLURAL = 5  # Letters. "as" and "ps" are no plurals.
_HEADERS_SHOWN = 20

Chosen = dict[str, list[Hashable]]  # The headers that the user gave for each role: maybe none.


def _roles_by_spelling() -> dict[str, str]:
    roles = {}
    for role, others in _SPELLINGS.items():
        for word in [role.replace("_", ""), *others.split()]:
            roles[word] = role
            if len(word) >= _SHORTEST_WITH_PLURAL:
                roles[word + "s"] = role
    return roles


_ROLE_OF = _roles_by_spelling()


class Layout(NamedTuple):
    """The roles that a kind of table has."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    shares: tuple[str, ...] = ()  # Those of another reader, which may read the same table.

    @property
    def roles(self) -> tuple[str, ...]:
        """All that this reader uses."""
        return self.required + self.optional


class Roles(NamedTuple):
    """The places of a table's columns."""

    layout: Layout
    places: dict[str, list[int]]
    chosen: set[str]  # The roles that `columns=` settles, if only by giving them no column.
    unexplained: list[int]  # The columns that have no role, and that `columns=` does not name.

    @property
    def used(self) -> list[int]:
        """The columns that have a role."""
        return [place for some in self.places.values() for place in some]

    def is_open(self, role: str) -> bool:
        """Say whether the table could have this role, and nothing has settled it."""
        return role in self.layout.roles and role not in self.places and role not in self.chosen


def bare(header: Hashable) -> str:
    """Return a header without its case, spacing and unit."""
    return re.sub(r"\(.*\)$|[\W_]", "", str(header).strip().lower().replace("'", "prime"))


def words_of(header: Hashable) -> list[str]:
    """Return the words of a header in lower case: two for `step_cost`, and for `StepCost`."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(header))]


def role_of(header: Hashable) -> str | None:
    """Return the role that a header plainly means, if any."""
    return _ROLE_OF.get(bare(header))


def checked_choice(columns: Choice | None, layout: Layout) -> Chosen:
    """Return the argument `columns=`, with a list for each role."""
    if columns is not None and not isinstance(columns, Mapping):
        raise TypeError(f"columns must be a dict such as {{'state': 'before'}}, not {columns!r}.")
    chosen: Chosen = {}
    for role, given in (columns or {}).items():
        if given is None:
            chosen[role] = []
        elif isinstance(given, list | tuple):
            chosen[role] = list(given)
        else:
            chosen[role] = [given]
        # To say that no column has a role is always right.
        if chosen[role] and role not in layout.roles + layout.shares:
            raise ValueError(
                f"columns names the role {role!r}, and this kind of table has the roles "
                f"{', '.join(layout.roles)}. Give each its column, as in {{'state': 'before'}}."
            )
        if len(chosen[role]) > 1 and role not in NAMING:
            raise ValueError(f"columns gives {role} the columns {chosen[role]}. Give it one.")
    return chosen


def roles_found(headers: Sequence[str], layout: Layout, chosen: Chosen) -> int:
    """Return how many of the required roles a line would fill, were it the header."""
    words = set(map(bare, headers))
    found = {_ROLE_OF.get(word) for word in words}
    found.update(role for role, given in chosen.items() if words.intersection(map(bare, given)))
    return len(found.intersection(layout.required))


def assign(headers: Sequence[Hashable], layout: Layout, chosen: Chosen, table: str) -> Roles:
    """Return each role's columns. `table` is what errors call the source."""
    named = {
        role: [_place_of(header, headers, role, table) for header in given]
        for role, given in chosen.items()
    }
    if named.keys() & {"terminated", "done"}:  # The user has said what marks the ends.
        named = {"terminated": [], "done": [], **named}
    taken = {place for some in named.values() for place in some}
    places: dict[str, list[int]] = {}
    for role in layout.roles:
        if role == "done" and "terminated" in places:
            continue
        found = named[role] if role in named else _by_spelling(role, headers, taken, table)
        if found:
            places[role] = found
    _check_required(places, headers, layout, table)

    explained = taken.union(*places.values())
    unexplained = [place for place in range(len(headers)) if place not in explained]
    return Roles(layout, places, set(named), unexplained)


def remedy(role: str, header: Hashable) -> str:
    """Return how to give a role to a column, or to none, in Python and on the command line."""
    name = "" if header is None else header
    return f"columns={{{role!r}: {header!r}}} (--column {role}={name})"


def _place_of(wanted: Hashable, headers: Sequence[Hashable], role: str, table: str) -> int:
    places = [place for place, header in enumerate(headers) if header == wanted]
    if not places:
        places = [place for place, header in enumerate(headers) if bare(header) == bare(wanted)]
    if len(places) != 1:
        advice = "Rename all but one." if places else "Choose one of those."
        raise ValueError(
            f"columns gives {role} the column {wanted!r}. {table} has {len(places) or 'none'} of "
            f"that name, among {_shown(headers)}. {advice}"
        )
    return places[0]


def _by_spelling(role: str, headers: Sequence[Hashable], taken: set[int], table: str) -> list[int]:
    """Return the column whose header means the role. Its own name outranks another spelling."""
    free = [place for place in range(len(headers)) if place not in taken]
    places = [place for place in free if bare(headers[place]) == bare(role)]
    if not places:
        places = [place for place in free if role_of(headers[place]) == role]
    if len(places) > 1:
        rivals = [headers[place] for place in places]
        if len(set(rivals)) < len(rivals):
            advice = "Remove or rename all but one."
        else:
            advice = f"Keep one, or choose with {remedy(role, rivals[0])}."
        raise ValueError(f"{table} has {len(places)} columns for {role}: {rivals}. {advice}")
    return places


def _check_required(
    places: dict[str, list[int]], headers: Sequence[Hashable], layout: Layout, table: str
) -> None:
    missing = [role for role in layout.required if role not in places]
    if missing:
        advice = f"Say which it is with {remedy(missing[0], 'NAME')}."
        if missing == ["probability"]:
            advice += " If it is a log of steps, use from_transitions (--log)."
        raise ValueError(
            f"{table} has no column {' or '.join(missing)}. It needs "
            f"{', '.join(layout.required)}, and has {_shown(headers)}. {advice}"
        )
    if "next_state" in places and len(places["state"]) != len(places["next_state"]):
        raise ValueError(
            f"state has {len(places['state'])} columns and next_state has "
            f"{len(places['next_state'])}. Give them the same parts in columns= (--column)."
        )


def _shown(headers: Sequence[Hashable]) -> str:
    return ", ".join(str(header)[:40] for header in headers[:_HEADERS_SHOWN]) or "none"
