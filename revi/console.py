"""How a command behaves at a terminal. It imports nothing slow, so `--help` answers at once."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import warnings
from collections.abc import Iterator

import click


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input into a message and an exit status, and warnings into plain notes."""
    for stream in (sys.stdout, sys.stderr):
        # Redirected, Windows would use its code page, which lacks most names' letters.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    notes = logging.StreamHandler()
    logger = logging.getLogger("revi")
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(message, err=True)
            yield
    except BrokenPipeError:
        raise
    except (ValueError, TypeError, OSError, MemoryError) as error:
        raise click.ClickException(str(error) or "There is not enough memory.") from None
    finally:
        logger.removeHandler(notes)
