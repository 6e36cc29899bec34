"""Sorting and merging listed outcomes, in time that grows like their number."""

from __future__ import annotations

from typing import NamedTuple

from revi.array_types import FloatRows, Floats, Int32s, Ints
from revi.kernels.runtime.compiling import inlined
from revi.kernels.runtime.entries import entry


class Entries(NamedTuple):
    """Outcomes, in columns."""

    successor: Int32s
    weight: Floats
    reward: Floats  # Empty unless `has_rewards`.
    has_rewards: bool


@entry
def group(entries: Entries, pair: Ints, next_row: Ints, out: FloatRows) -> None:
    """Write each outcome to its pair's next row of `out`. `next_row` starts at each one's first."""
    for i in range(pair.size):
        row = next_row[pair[i]]
        out[row, 0] = entries.successor[i]
        out[row, 1] = entries.weight[i]
        out[row, 2] = entries.reward[i]
        next_row[pair[i]] = row + 1


@entry
def merge(entries: Entries, start: Ints, last_seen: Ints, averages: bool) -> None:
    """In place, sort each pair's outcomes and merge those that agree in successor and reward.

    If it `averages`, it merges all of a successor's, at their mean reward. `last_seen` has a -1
    for each possible successor.
    """
    successor, weight, reward, has_rewards = entries
    begin = end = 0
    for pair in range(start.size - 1):
        first = end
        for j in range(begin, start[pair + 1]):  # Most repeats go here, before any sorting.
            twin = last_seen[successor[j]]
            is_repeat = first <= twin < end and successor[twin] == successor[j]
            if is_repeat and (averages or not has_rewards or reward[twin] == reward[j]):
                weight[twin] += weight[j]
                if averages:
                    reward[twin] += (reward[j] - reward[twin]) * (weight[j] / weight[twin])
            else:
                last_seen[successor[j]] = end
                _move(entries, j, end)
                end += 1
        _sort(entries, first, end)

        listed = end
        end = min(first + 1, listed)
        for j in range(first + 1, listed):  # Only a successor with several rewards is left twice.
            if successor[j] == successor[end - 1] and reward[j] == reward[end - 1]:
                weight[end - 1] += weight[j]
            else:
                _move(entries, j, end)
                end += 1
        begin = start[pair + 1]
        start[pair + 1] = end


@inlined
def _move(entries: Entries, source: int, target: int) -> None:
    entries.successor[target] = entries.successor[source]
    entries.weight[target] = entries.weight[source]
    if entries.has_rewards:
        entries.reward[target] = entries.reward[source]


@inlined
def _sort(entries: Entries, begin: int, end: int) -> None:
    """Shell's sort by successor, then reward: it needs no space, and rows are mostly short."""
    successor, weight, reward, has_rewards = entries
    gap = 1
    while 12 * gap < end - begin:  # Gaps grow by about 9 / 4, as Tokuda's do.
        gap = 9 * gap // 4 + 2
    while gap:
        for j in range(begin + gap, end):
            own_successor, own_weight = successor[j], weight[j]
            own_reward = reward[j] if has_rewards else 0.0
            at = j
            while at - gap >= begin:
                other = successor[at - gap]
                if other < own_successor or (
                    other == own_successor and reward[at - gap] <= own_reward
                ):
                    break
                _move(entries, at - gap, at)
                at -= gap
            successor[at], weight[at] = own_successor, own_weight
            if has_rewards:
                reward[at] = own_reward
        gap = 0 if gap == 1 else max(1, 4 * gap // 9)
