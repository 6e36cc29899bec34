"""Sorting and merging listed outcomes, in time that grows like their number."""

from __future__ import annotations

import numpy as np

from revi.kernels.compiling import Floats, Ints, entry, inlined


@entry
def group(
    pair: Ints, at: Ints, successor: Ints, weight: Floats, reward: Floats, out: Floats
) -> None:
    """Write each outcome to its pair's next free row of `out`. `at` starts as each pair's first."""
    for i in range(pair.size):
        row = at[pair[i]]
        out[row, 0], out[row, 1], out[row, 2] = successor[i], weight[i], reward[i]
        at[pair[i]] = row + 1


@entry
def merge(
    start: Ints, successor: Ints, weight: Floats, reward: Floats, last_seen: Ints, average: bool
) -> None:
    """In place, sort each pair's outcomes and merge those that agree in successor and reward.

    With `average`, merge all of a successor's, at their mean reward. `reward` may be empty.
    `last_seen` has a -1 for each possible successor.
    """
    end = begin = 0
    for pair in range(start.size - 1):
        first = end
        for j in range(begin, start[pair + 1]):  # Most repeats go here, before any sorting.
            twin = last_seen[successor[j]]
            if (
                first <= twin < end
                and successor[twin] == successor[j]
                and (average or not reward.size or reward[twin] == reward[j])
            ):
                weight[twin] += weight[j]
                if average:
                    reward[twin] += (reward[j] - reward[twin]) * (weight[j] / weight[twin])
            else:
                last_seen[successor[j]] = end
                _move(successor, weight, reward, j, end)
                end += 1
        _sort(successor, weight, reward, first, end)
        listed, end = end, min(first + 1, end)
        for j in range(first + 1, listed):
            if successor[j] == successor[end - 1] and reward[j] == reward[end - 1]:
                weight[end - 1] += weight[j]
            else:
                _move(successor, weight, reward, j, end)
                end += 1
        begin, start[pair + 1] = start[pair + 1], end


@inlined
def _move(successor: Ints, weight: Floats, reward: Floats, source: int, target: int) -> None:
    origin, place = np.uint64(source), np.uint64(target)
    successor[place], weight[place] = successor[origin], weight[origin]
    if reward.size:
        reward[place] = reward[origin]


@inlined
def _sort(successor: Ints, weight: Floats, reward: Floats, begin: int, end: int) -> None:
    """Shell's sort by successor, then reward: it needs no room, and rows are mostly short."""
    gap = 1
    while 12 * gap < end - begin:
        gap = 9 * gap // 4 + 2
    while gap:
        for j in range(begin + gap, end):
            key, mass, pay = successor[j], weight[j], reward[j] if reward.size else 0.0
            at = j
            while at - gap >= begin:
                other = np.uint64(at - gap)
                if successor[other] < key or (successor[other] == key and reward[other] <= pay):
                    break
                _move(successor, weight, reward, at - gap, at)
                at -= gap
            successor[at], weight[at] = key, mass
            if reward.size:
                reward[at] = pay
        gap = 0 if gap == 1 else max(1, 4 * gap // 9)
