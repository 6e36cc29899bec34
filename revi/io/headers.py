"""Which column of a table has which role. A header that may mean one is never guessed at."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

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
_ROLE_OF = {
    word + plural: role
    for role, others in _SPELLINGS.items()
    for word in [role.replace("_", ""), *others.split()]
    for plural in (("", "s") if len(word) > 4 else ("",))  # "as" and "ps" are no plurals.
}
# Headers that mean a role for some people, and something else for others.
_MAY_MEAN = {
    "count": "n num number freq freqs frequency frequencies w weight weights times visits "
    "nvisits nobs ntimes cnt occurrences multiplicity",
    "reward": "cost costs penalty penalties",
}
# The last words of headers that count or identify rows. In a short table they hold only 0 and 1.
_COUNTERS = "id idx index episode ep step timestep t time run trial seed row no num number unnamed"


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

    places: dict[str, list[int]]
    ignored: list[int]
    may_mark_ends: list[int]  # Those of `ignored` that must not hold true and false.


Chosen = dict[str, list[Any]]  # The headers that the user gave for each role: maybe none.


def bare(header: Any) -> str:
    """Return a header without its case, spacing and unit."""
    return re.sub(r"\(.*\)$|[\W_]", "", str(header).strip().lower().replace("'", "prime"))


def checked_choice(columns: Mapping[str, Any] | None, layout: Layout) -> Chosen:
    """Return the argument `columns=`, with a list for each role."""
    if columns is not None and not isinstance(columns, Mapping):
        raise TypeError(f"columns must be a dict such as {{'state': 'before'}}, not {columns!r}.")
    chosen: Chosen = {}
    for role, given in (columns or {}).items():
        if given is None:
            chosen[role] = []
        else:
            chosen[role] = list(given) if isinstance(given, list | tuple) else [given]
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


def assign(headers: Sequence[Any], layout: Layout, chosen: Chosen, table: str) -> Roles:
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

    used = {place for some in places.values() for place in some}
    ignored = [place for place in range(len(headers)) if place not in used]
    unexplained = [place for place in ignored if place not in taken]
    for place in unexplained:
        _refuse_doubtful(headers[place], layout, places, chosen, table)
    ends_are_settled = {"terminated", "done"} & (places.keys() | named.keys())
    if "terminated" not in layout.roles or ends_are_settled:
        return Roles(places, ignored, may_mark_ends=[])
    unknown = [place for place in unexplained if bare(headers[place]) not in _ROLE_OF]
    return Roles(places, ignored, may_mark_ends=unknown)


def is_counter(header: Any) -> bool:
    """Say whether a column counts or identifies rows."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(header))
    return not words or words[-1].lower().removesuffix("s") in _COUNTERS.split()


def remedy(role: str, header: Any) -> str:
    """Return how to give a role to a column, or to none, in Python and on the command line."""
    return f"columns={{{role!r}: {header!r}}} (--column {role}={'' if header is None else header})"


def _place_of(wanted: Any, headers: Sequence[Any], role: str, table: str) -> int:
    exact = [place for place, header in enumerate(headers) if header == wanted]
    places = exact or [
        place for place, header in enumerate(headers) if bare(header) == bare(wanted)
    ]
    if len(places) != 1:
        raise ValueError(
            f"columns gives {role} the column {wanted!r}. {table} has {len(places) or 'none'} of "
            f"that name, among {_shown(headers)}."
        )
    return places[0]


def _by_spelling(role: str, headers: Sequence[Any], taken: set[int], table: str) -> list[int]:
    """Return the column whose header means the role. Its own name outranks another spelling."""
    words = {place: bare(header) for place, header in enumerate(headers) if place not in taken}
    places = [place for place, word in words.items() if word == bare(role)]
    places = places or [place for place, word in words.items() if _ROLE_OF.get(word) == role]
    if len(places) > 1:
        raise ValueError(
            f"{table} has {len(places)} columns for {role}: {[headers[p] for p in places]}. "
            f"Keep one, or choose with {remedy(role, headers[places[0]])}."
        )
    return places


def _check_required(
    places: dict[str, list[int]], headers: Sequence[Any], layout: Layout, table: str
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


def _refuse_doubtful(
    header: Any, layout: Layout, places: dict[str, list[int]], chosen: Chosen, table: str
) -> None:
    word = bare(header)
    is_count_open = "count" in layout.optional and "count" not in places.keys() | chosen.keys()
    if is_count_open and word in _MAY_MEAN["count"].split():
        raise ValueError(
            f"{table} has a column {header!r}, which may say how often each row happened. If so, "
            f"pass {remedy('count', header)}, and if not, {remedy('count', None)}."
        )
    is_reward_open = "reward" in layout.required and not chosen.keys() & {"reward", "cost"}
    if is_reward_open and word in _MAY_MEAN["reward"].split():
        raise ValueError(
            f"{table} has a column {header!r} beside its rewards. Subtract it from them, or ignore "
            f"it by naming the rewards' column, as in {remedy('reward', 'reward')}."
        )


def _shown(headers: Sequence[Any]) -> str:
    return ", ".join(str(header)[:40] for header in headers[:20]) or "none"
