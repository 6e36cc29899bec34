"""Columns that have no role, and may deserve one. Each is refused until `columns=` settles it."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from revi.io import cells
from revi.io.headers import Roles, bare, remedy, role_of, words_of

# A header may mean a count if it has one of these words,
_COUNT_WORDS = {
    "count", "counts", "cnt", "freq", "freqs", "frequency", "frequencies", "weight", "weights",
    "wt", "wts", "wgt", "visits", "nvisits", "nobs", "nsamples", "ntimes", "occurrences",
    "multiplicity", "proportion",
}  # fmt: skip
# or has some of these and says no more than what is counted: `num_samples`, but not `trial_num`.
_AMOUNT_WORDS = {"n", "nn", "num", "number", "w", "times", "size", "total", "samples"}
_COUNTED_WORDS = {
    "of", "obs", "observations", "observed", "seen", "sample", "row", "rows", "records", "cases",
    "transitions", "group",
}  # fmt: skip
_PANDAS_COUNT = "0"  # The header that groupby().size() leaves.
_COST_WORDS = {"cost", "costs", "penalty", "penalties"}
_FOR_MODELS_ONLY = {"initial": "initial=", "arrival_reward": "arrival="}

_TIME_LIMIT = re.compile("trunc|timeout|timedout|timelimit")
_INFO_WORDS = {"info", "infos"}
# These are 0 where an episode ends.
_GOES_ON = re.compile(
    "(next|is)?((not|non)(done|terminal|terminated)|mask|continue|cont|alive|discount|gamma)s?"
)
_LAST_STEP_TYPES = {"last", "steptype.last", "2", "2.0"}  # As dm_env and TF-Agents write it.
# The last words of headers that count or identify rows. In a short table they hold only 0 and 1.
_COUNTER_WORDS = {
    "id", "idx", "index", "episode", "ep", "step", "timestep", "t", "time", "run", "trial", "seed",
    "row", "no", "num", "number", "unnamed",
}  # fmt: skip


def check_header(header: Hashable, roles: Roles, table: str) -> None:
    """Refuse an unexplained column by its header. `table` is what errors call the source."""
    doubt = _doubt_about(header, roles)
    if doubt:
        raise ValueError(f"{table} has a column {header!r}{doubt}")


def needs_a_look(header: Hashable, first_cell: object, roles: Roles) -> bool:
    """Say whether `check_cells` must see an unexplained column. Others are never loaded."""
    if _may_hide_time_limits(roles):
        return bool(_INFO_WORDS.intersection(words_of(header)))
    if not _are_ends_open(roles) or role_of(header):
        return False
    is_flag = cells.flag_of(first_cell) is not None
    return is_flag or _says_it_goes_on(header) or _is_step_type(header)


def check_cells(header: Hashable, distinct: list[Any], roles: Roles) -> None:
    """Refuse an unexplained column whose distinct cells may say where episodes end."""
    if _may_hide_time_limits(roles):
        if any(_TIME_LIMIT.search(str(cell).lower()) for cell in distinct):
            raise ValueError(
                f"The column {header!r} mentions truncation, and a time limit is no end. Copy that "
                f"into a column truncated or, to end there too, pass {remedy('truncated', None)}."
            )
        return
    to_ignore = remedy("terminated", None)
    filled = [cell for cell in distinct if not cells.is_blank(cell)]
    if _says_it_goes_on(header):
        if any(cells.number_or_flag(cell) == 0 for cell in filled):
            raise ValueError(
                f"The column {header!r} may mark where episodes end, but inverted: by 0 or false. "
                f"If so, add a column terminated that is true there, and if not, pass {to_ignore}."
            )
    elif _is_step_type(header) and any(str(c).strip().lower() in _LAST_STEP_TYPES for c in filled):
        raise ValueError(
            f"The column {header!r} marks the last steps of episodes. Add a column terminated that "
            f"is true where a row's step ends one or, to ignore it, pass {to_ignore}."
        )
    elif _are_flags(header, distinct):
        raise ValueError(
            f"The column {header!r} holds true and false, and may mark where episodes end. If so, "
            f"pass {remedy('terminated', header)}, and if not, {to_ignore}."
        )


def _doubt_about(header: Hashable, roles: Roles) -> str | None:
    """Return the rest of the error about a header, if it is doubtful."""
    words = set(words_of(header))
    if roles.is_open("count") and _may_be_count(header):
        return (
            f", which may say how often each row happened. If so, pass {remedy('count', header)}, "
            f"and if not, {remedy('count', None)}."
        )
    is_reward_chosen = bool(roles.chosen & {"reward", "cost"})
    if "reward" in roles.places and not is_reward_chosen and words & _COST_WORDS:
        return (
            " beside its rewards. Subtract it from them, or ignore it by naming the rewards' "
            f"column, as in {remedy('reward', 'reward')}."
        )
    role = role_of(header)
    is_log = "count" in roles.layout.roles
    if is_log and role in _FOR_MODELS_ONLY and role not in roles.chosen:
        return (
            f", which only a model's table can have. Give it as {_FOR_MODELS_ONLY[role]}, and "
            f"ignore the column with {remedy(role, None)}."
        )
    if _may_hide_time_limits(roles) and _TIME_LIMIT.search(bare(header)):
        return (
            f", which may mark a time limit, and that is no end. If so, pass "
            f"{remedy('truncated', header)}, and if not, {remedy('truncated', None)}."
        )
    ends = roles.places.keys() & {"terminated", "done"}
    next_role = role_of(bare(header).replace("next", ""))
    is_next_end = "next" in bare(header) and next_role in ("terminated", "done")
    if ends and is_next_end and "done" not in roles.chosen:
        return (
            " beside another that marks ends. Name the one that says whether the row's own step "
            f"ends the episode, as in {remedy(str(next_role), header)}."
        )
    return None


def _may_be_count(header: Hashable) -> bool:
    words = set(words_of(header))
    is_amount = bool(words & _AMOUNT_WORDS) and words <= _AMOUNT_WORDS | _COUNTED_WORDS
    return is_amount or bool(words & _COUNT_WORDS) or str(header).strip() == _PANDAS_COUNT


def _are_ends_open(roles: Roles) -> bool:
    return roles.is_open("terminated") and roles.is_open("done")


def _may_hide_time_limits(roles: Roles) -> bool:
    """Say whether `done` marks the ends, and the user has not said what marks a time limit."""
    return "done" in roles.places and "truncated" not in roles.chosen


def _says_it_goes_on(header: Hashable) -> bool:
    return bool(_GOES_ON.fullmatch(bare(header)))


def _is_step_type(header: Hashable) -> bool:
    return "steptype" in bare(header)


def _are_flags(header: Hashable, distinct: list[Any]) -> bool:
    flags = set(map(cells.flag_of, distinct))
    if None in flags or True not in flags:
        return False
    are_numbers = any(cells.number_of(cell) == 1 for cell in distinct)
    if not are_numbers:
        return True
    words = words_of(header)
    is_counter = not words or words[-1].removesuffix("s") in _COUNTER_WORDS
    return False in flags and not is_counter
