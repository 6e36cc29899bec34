"""Ratios, each measured in one run with the two sides taking turns."""

import time
from collections import defaultdict

import pytest

from revi.studies import markdown_table

RATIOS = defaultdict(lambda: defaultdict(dict))


def clock(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


@pytest.fixture
def versus(benchmark):
    """Time `ours` on a new `make()`, and record its best time over the best of `theirs()`."""

    def race(table, row, column, ours, theirs, make=tuple, per=1):
        peer = [theirs()]

        def setup():
            peer.append(theirs())
            return (make(),), {}

        ours(make())  # Compile.
        rounds = min(15, max(3, int(0.5 / (clock(lambda: ours(make())) + clock(theirs)))))
        benchmark.group = table
        benchmark.pedantic(ours, setup=setup, rounds=rounds)
        ratio = float(f"{benchmark.stats.stats.min / per / min(peer):.2g}")
        RATIOS[table][row][column] = benchmark.extra_info["ratio"] = ratio

    return race


def pytest_terminal_summary(terminalreporter):
    for title, rows in RATIOS.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        table = [
            {"model": name, **{column: row.get(column, "") for column in columns}}
            for name, row in rows.items()
        ]
        terminalreporter.write(f"\n{title}\n\n{markdown_table(table)}\n")
