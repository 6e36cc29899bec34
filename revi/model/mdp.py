"""The model: a finite Markov decision process, stored sparsely."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.io import arrays, export, files, gymnasium
from revi.io.options import Choice, NameList, Source, TableOptions
from revi.outcomes.arguments import ByState, Start, States
from revi.outcomes.names import Name
from revi.outcomes.validation import Outcomes

if TYPE_CHECKING:
    from gymnasium import Env


class MDP:
    """A finite Markov decision process, which never changes once built.

    Each pair of a state and an action has outcomes: a successor, a probability and a reward.
    Build one with `from_arrays`, `from_gymnasium`, `from_table` or `from_transitions`.
    """

    def __init__(self, outcomes: Outcomes) -> None:
        if not isinstance(outcomes, Outcomes):
            raise TypeError(
                "Build a model with MDP.from_arrays, or another of MDP's from_ methods."
            )
        self.outcomes = outcomes  # For the package's own use. Nothing may change its arrays.

    @classmethod
    def from_arrays(
        cls,
        P: arrays.Matrix,
        R: arrays.Matrix,
        *,
        discount: float,
        terminal: States | None = None,
        initial: Start | None = None,
        available: ArrayLike | None = None,
        arrival: ByState | None = None,
        action_axis: int = 1,
    ) -> MDP:
        """Build a model from transition probabilities and rewards.

        Parameters
        ----------
        P : array_like, shape (S, A, S), or sparse, shape (S * A, S)
            Row ``s * A + a`` of a sparse `P` is that pair. With ``action_axis=0``: shape
            (A, S, S), or a list of A matrices, dense or sparse.
        R : array_like, shape (S, A) or (S,), or shaped like `P`
            The last form puts rewards on transitions. The second is earned on leaving a state.
        discount : float
            From 0 to 1.
        terminal : states, or array_like of bool, shape (S,), optional
            States where the episode is over. Their rows are ignored.
        initial : a state, a dict or Series by state, or array_like, shape (S,), optional
            Where episodes start. By default, uniform over the states that are not terminal.
        available : array_like of bool, shape (S, A), optional
            The actions that each state offers. The other rows are ignored.
        arrival : array_like, shape (S,), or dict, optional
            Rewards for entering a state, on top of the others.
        action_axis : {1, 0}
            Which axis of `P` is the action. It is never guessed.

        Examples
        --------
        >>> MDP.from_arrays([[[0.5, 0.5]], [[0.0, 1.0]]], [0.0, 1.0], discount=0.9)
        MDP(2 states, 1 action, 3 outcomes, discount=0.9)
        """
        return cls(
            arrays.read(
                P,
                R,
                discount=discount,
                terminal=terminal,
                initial=initial,
                available=available,
                arrival=arrival,
                action_axis=action_axis,
            )
        )

    @classmethod
    def from_gymnasium(
        cls,
        env_or_id: Env | str,
        *,
        discount: float,
        initial: Start | None = None,
        arrival: ByState | None = None,
        **options: Any,
    ) -> MDP:
        """Build a model from a Gymnasium environment's transition table.

        States are its observations, and by default `initial` is its own. `arrival` is as in
        `from_arrays`. With an id, `options` go to ``gymnasium.make``. A time limit is no part of
        the model.
        """
        return cls(
            gymnasium.read(env_or_id, options, discount=discount, initial=initial, arrival=arrival)
        )

    @classmethod
    def from_table(
        cls,
        source: Source,
        *,
        discount: float,
        terminal: States | None = None,
        initial: Start | None = None,
        arrival: ByState | None = None,
        columns: Choice | None = None,
        states: NameList | None = None,
        actions: NameList | None = None,
        model: Name | None = None,
        encoding: str = "utf-8",
        keep_case: bool = False,
    ) -> MDP:
        """Build a model from a table with a row for each outcome.

        Its columns are `state, action, next_state, probability, reward`, and optionally
        `terminated`. CRAAM's column names work too. The distinct labels, sorted, become the
        numbers from 0, and `state_names` and `action_names` hold them.

        Parameters
        ----------
        source : path, DataFrame or dict of columns
        terminal : list of names, or `(S,)` booleans, optional
            States where the episode is over.
        initial : optional
            A state's name, a dict or Series of probabilities by name, or `(S,)` probabilities.
        arrival : optional
            Rewards for entering a state, on top of the others: a dict by name, or `(S,)`.
        columns : dict, optional
            Which column has a role, as in ``{"next_state": "after", "count": None}``. A list of
            columns makes tuple names.
        states, actions : list of names, or "seen", optional
            The names in their order, in place of the sorted labels.
        model : optional
            Which model to read, where a column `idoutcome` numbers several.
        encoding : str
            The file's.
        keep_case : bool
            Allow names that differ only in letter case, which are otherwise refused as typos.

        Examples
        --------
        >>> table = {"state": ["new", "new"], "action": ["use", "use"], "reward": [1, 0],
        ...          "next_state": ["new", "broken"], "probability": [0.9, 0.1]}
        >>> MDP.from_table(table, discount=0.9, terminal=["broken"]).state_names
        ('broken', 'new')
        """
        from revi.io.tables import read_table  # Late, since Arrow is slow to import.

        options = TableOptions(
            discount=discount,
            terminal=terminal,
            initial=initial,
            arrival=arrival,
            columns=columns,
            states=states,
            actions=actions,
            encoding=encoding,
            keep_case=keep_case,
        )
        return cls(read_table(source, options, model))

    @classmethod
    def from_transitions(
        cls,
        source: Source,
        *,
        discount: float,
        terminal: States | None = None,
        initial: Start | None = None,
        arrival: ByState | None = None,
        columns: Choice | None = None,
        states: NameList | None = None,
        actions: NameList | None = None,
        rewards: str = "mean",
        unexplored: str | None = None,
        encoding: str = "utf-8",
        keep_case: bool = False,
    ) -> MDP:
        """Estimate a model from a log with a row for each step.

        Its columns are `state, action, reward, next_state`, and optionally `terminated`, `done`,
        `truncated` and `count`. An action never tried is not available. See `revi.coverage` for
        what it lacks.

        Parameters
        ----------
        rewards : {"mean", "distinct"}
            Average the rewards for each pair and successor, so that a ball is about transitions,
            or make each reward an outcome of its own.
        unexplored : {None, "worst"}
            A state that was never left, and is not terminal, gets the lowest value that the log's
            rewards allow. Where no column marks ends it may be a goal, so "worst" must be given.
        states, actions : list of names, or "seen"
            Needed where whole-number labels would not be their own indices.
        source, terminal, initial, arrival, columns, encoding, keep_case
            As in `from_table`.
        """
        from revi.io.logs import read_log  # Late, since Arrow is slow to import.

        options = TableOptions(
            discount=discount,
            terminal=terminal,
            initial=initial,
            arrival=arrival,
            columns=columns,
            states=states,
            actions=actions,
            encoding=encoding,
            keep_case=keep_case,
        )
        return cls(read_log(source, options, rewards, unexplored))

    def to_table(self, path: str | os.PathLike[str] | None = None) -> files.Table:
        """Return the columns that `from_table` reads, and save them if a path is given.

        A path that ends in `.tsv` gets tabs, and any other commas.
        """
        return export.write_table(self.outcomes, path)

    def to_arrays(self) -> tuple[sp.csr_array, Floats]:
        """Return `(P, R)`: sparse `(S * A, S)` probabilities and `(S, A)` expected rewards.

        Where outcomes end the episode, one absorbing state is added last. A terminal state is
        absorbing. A pair that is not available has an empty row, and the reward `-inf`.
        """
        return arrays.write(self.outcomes)

    def with_discount(self, discount: float) -> MDP:
        """Return the same model with another discount."""
        table = self.outcomes.table._replace(discount=checks.discount(discount))
        return MDP(dataclasses.replace(self.outcomes, table=table))

    @property
    def n_states(self) -> int:
        """The number of states, S."""
        return self.outcomes.table.n_states

    @property
    def n_actions(self) -> int:
        """The number of actions, A."""
        return self.outcomes.table.n_actions

    @property
    def n_outcomes(self) -> int:
        """The number of outcomes, over all pairs."""
        return int(self.outcomes.table.start[-1])

    @property
    def discount(self) -> float:
        """The weight on the next step's value."""
        return self.outcomes.table.discount

    @property
    def initial(self) -> Floats:
        """The `(S,)` probabilities of starting in each state."""
        return _read_only(self.outcomes.initial)

    @property
    def terminal(self) -> Ints:
        """The numbers of the terminal states."""
        return np.flatnonzero(self.outcomes.terminal)

    @property
    def available(self) -> Bools:
        """Which of the `(S, A)` pairs have outcomes. None of a terminal state's do."""
        return np.diff(self.outcomes.table.start).reshape(self.n_states, -1) > 0

    @property
    def state_names(self) -> Sequence[Any]:
        """Each state's name: its number, unless the model came from a table or a log."""
        return self.outcomes.names.states

    @property
    def action_names(self) -> Sequence[Any]:
        """Each action's name."""
        return self.outcomes.names.actions

    @property
    def counts(self) -> Ints | None:
        """The `(S, A)` numbers of draws behind an estimated model, and None for a known one."""
        counts = self.outcomes.counts
        return None if counts is None else _read_only(counts)

    def __repr__(self) -> str:
        states = _counted(self.n_states, "state")
        actions = _counted(self.n_actions, "action")
        outcomes = _counted(self.n_outcomes, "outcome")
        return f"MDP({states}, {actions}, {outcomes}, discount={self.discount})"


def checked_model(mdp: object) -> MDP:
    """Return `mdp`, which must be a model."""
    if not isinstance(mdp, MDP):
        raise TypeError(
            f"This call needs a revi.MDP, not {type(mdp).__name__}. Build one with MDP.from_arrays "
            "or MDP.from_gymnasium, or from a simulator with revi.estimate."
        )
    return mdp


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
