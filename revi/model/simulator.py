"""Generative models: the paper's setting, where a model can only be sampled."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, Floats, Ints
from revi.io.stepping import stepper_for
from revi.model.mdp import MDP
from revi.outcomes import arguments
from revi.outcomes.arguments import ByState, Start, States
from revi.outcomes.draws import tally, to_outcomes
from revi.outcomes.listing import Listing, check_size
from revi.outcomes.names import Name, Names, checked_names
from revi.outcomes.validation import check_actions
from revi.progress import progress_bar

if TYPE_CHECKING:
    from gymnasium import Env

MAX_DRAWS = 10**12
_FIRST_BATCH = 5_000  # Small, so that a slow simulator soon shows progress.
_LARGEST_BATCH = 50_000  # Its arrays still fit the processor's cache.


class _Seen(NamedTuple):
    """The distinct outcomes among some draws."""

    successor: Ints  # `S + t` for a draw that ends the episode in state `t`.
    times: Floats
    reward: Floats
    variance: Floats  # Of the rewards behind each mean.

    @classmethod
    def nothing(cls) -> _Seen:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0))

    @classmethod
    def joined(cls, parts: Sequence[_Seen]) -> _Seen:
        return cls(*map(np.concatenate, zip(cls.nothing(), *parts)))

    def merged(self, average: bool) -> _Seen:
        """Return one pair's outcomes, each once."""
        distinct, code = np.unique(self.successor, return_inverse=True)
        row = Listing(np.array([0, code.size]), code, self.times, self.reward, on_transitions=True)
        row, variance = tally(row, distinct.size, average, self.variance)
        return _Seen(distinct[row.successor], row.probability, row.reward, variance)


class Simulator:
    """A model that can be sampled from any state and action.

    Parameters
    ----------
    sample : callable
        ``sample(state, action, n, rng)`` returns `n` independent draws, as ``(next_states,
        rewards)`` or ``(next_states, rewards, terminated)``. One number may stand for all `n`
        rewards or flags. It must take its randomness from `rng`, a NumPy Generator.
    initial, terminal, available, arrival
        As in `MDP.from_arrays`. They may use `state_names`.
    rewards : {"mean", "distinct"}
        Average the rewards for each pair and successor, or make each an outcome of its own.
    state_names, action_names : sequence, optional

    Examples
    --------
    >>> import revi
    >>> def coin(state, action, n, rng):
    ...     return rng.integers(2, size=n), float(state)
    >>> simulator = Simulator(coin, n_states=2, n_actions=1, discount=0.5)
    >>> revi.learn(simulator, n_samples=100_000, seed=0).values.round(1)
    array([0.5, 1.5])
    """

    def __init__(
        self,
        sample: Callable[[int, int, int, np.random.Generator], Any],
        *,
        n_states: int,
        n_actions: int,
        discount: float,
        initial: Start | None = None,
        terminal: States | None = None,
        available: ArrayLike | None = None,
        arrival: ByState | None = None,
        rewards: str = "mean",
        state_names: Sequence[Name] | None = None,
        action_names: Sequence[Name] | None = None,
    ) -> None:
        if not callable(sample):
            raise TypeError(
                f"sample must be a function of (state, action, n, rng), not {sample!r}."
            )
        self._sample = sample
        self.n_states = checks.whole("n_states", n_states, 1)
        self.n_actions = checks.whole("n_actions", n_actions, 1)
        self.state_names = _names_or_numbers("state_names", state_names, self.n_states)
        self.action_names = _names_or_numbers("action_names", action_names, self.n_actions)
        self._names = names = Names(self.state_names, self.action_names)
        check_size(names)
        self.discount = checks.discount(discount)
        self._rewards = checks.one_of("rewards", rewards, ("mean", "distinct"))
        is_terminal = arguments.terminal_by_name_or_number(terminal, names)
        offered = arguments.availability(available, names)
        check_actions(offered, is_terminal, names)
        self.terminal = np.flatnonzero(is_terminal)
        self.available = offered & ~is_terminal[:, None]
        self.initial = arguments.initial_distribution(initial, names, is_terminal)
        self.arrival = arguments.arrival_rewards(arrival, names)

    @staticmethod
    def from_gymnasium(
        env_or_id: Env | str,
        *,
        discount: float,
        arrival: ByState | None = None,
        rewards: str = "mean",
        **options: Any,
    ) -> Simulator:
        """Return a simulator that steps a copy of a real environment, from any state.

        Blackjack, and environments that keep their state in `s` as the toy-text ones do, work as
        they are. For another, give `states` (a list), ``set_state(env, state)``, `initial` and, if
        the observation is not the state, ``get_state(env, observation)``. Other options go to
        ``gymnasium.make``.
        """
        stepper = stepper_for(env_or_id, **options)
        return Simulator(
            stepper,
            n_states=len(stepper.states),
            n_actions=len(stepper.actions),
            discount=discount,
            initial=stepper.initial,
            arrival=arrival,
            rewards=rewards,
            state_names=stepper.states,
            action_names=stepper.actions,
        )

    def sample(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Bools]:
        """Return `n` checked draws: next states, rewards, and whether each ends the episode."""
        successor, reward, ends = self._checked_draws(state, action, n, rng)
        return successor, reward + self.arrival[successor], ends

    def _checked_draws(
        self, state: int, action: int, n: int, rng: np.random.Generator
    ) -> tuple[Ints, Floats, Bools]:
        """Return draws whose rewards are without `arrival`."""
        pair = self._checked_pair(state, action)
        n = checks.whole("n", n, 1, checks.MAX_CELLS)
        where = f"for {self._names.of_pair(pair)}"
        drawn = self._sample(int(state), int(action), n, rng)
        if not isinstance(drawn, tuple | list) or len(drawn) not in (2, 3):
            raise ValueError(
                f"The simulator returned {type(drawn).__name__} {where}. It must return "
                "(next_states, rewards) or (next_states, rewards, terminated)."
            )
        successor, reward, ends = drawn if len(drawn) == 3 else (*drawn, False)
        return (
            _checked_successors(
                f"The simulator's next_states {where}", successor, n, self.n_states
            ),
            np.full(n, _one_or_each(f"The simulator's rewards {where}", reward, n)),
            _checked_ends(f"The simulator's terminated {where}", ends, n),
        )

    def __repr__(self) -> str:
        sizes = f"{self.n_states:,} states, {self.n_actions:,} actions"
        return f"Simulator({sizes}, discount={self.discount})"

    def _checked_pair(self, state: int, action: int) -> int:
        state = checks.whole("state", state, 0, self.n_states - 1)
        action = checks.whole("action", action, 0, self.n_actions - 1)
        pair = state * self.n_actions + action
        if not self.available.flat[pair]:
            raise ValueError(
                f"There is nothing to draw for {self._names.of_pair(pair)}: see "
                "simulator.available."
            )
        return pair

    def estimate(self, n_samples: int, rng: np.random.Generator) -> MDP:
        """Return the model of `revi.estimate`, which checks these arguments."""
        pairs = np.flatnonzero(self.available)
        if pairs.size * n_samples > MAX_DRAWS:
            raise ValueError(
                f"n_samples={n_samples:,} makes {pairs.size * n_samples:,} draws, and a "
                f"simulator's limit is {MAX_DRAWS:,}. Ask for fewer."
            )
        with progress_bar(pairs.size * n_samples, "draws") as bar:
            rows = [self._tally(int(pair), n_samples, rng, bar.update) for pair in pairs]
        seen = _Seen.joined(rows)
        pair = np.repeat(pairs, [row.successor.size for row in rows])
        successor = seen.successor.astype(np.int32)
        outcomes = to_outcomes(
            Listing.of_columns(self._names, pair, successor, seen.times, seen.reward),
            seen.variance,
            self._names,
            "simulator",
            discount=self.discount,
            terminal=self.terminal,
            initial=self.initial,
            arrival=self.arrival,
        )
        return MDP(outcomes)

    def _tally(
        self, pair: int, n_samples: int, rng: np.random.Generator, advance: Callable[[int], object]
    ) -> _Seen:
        """Draw for one pair in batches, which are merged as they come and not kept."""
        state, action = divmod(pair, self.n_actions)
        seen = _Seen.nothing()
        n_drawn = 0
        while n_drawn < n_samples:
            # A batch is no smaller than what it is merged into, or merging would cost the most.
            batch_size = max(_FIRST_BATCH, min(n_drawn, _LARGEST_BATCH), seen.successor.size)
            n = min(batch_size, n_samples - n_drawn)
            successor, reward, ends = self._checked_draws(state, action, n, rng)
            batch = _Seen(successor + self.n_states * ends, np.ones(n), reward, np.zeros(n))
            seen = _Seen.joined([seen, batch]).merged(average=self._rewards == "mean")
            n_drawn += n
            advance(n)
        return seen


def _names_or_numbers(option: str, given: Sequence[Name] | None, size: int) -> Sequence[Any]:
    if given is None:
        return range(size)
    names = checked_names(option, given)
    if len(names) != size:
        raise ValueError(f"{option} must have {size} names, not {len(names)}.")
    return names


def _one_or_each(label: str, drawn: ArrayLike, n: int) -> Floats:
    """Return a finite number for each of `n` draws, or one that stands for all."""
    return checks.finite(label, drawn, (n,) if np.ndim(drawn) else ())


def _checked_successors(label: str, drawn: ArrayLike, n: int, n_states: int) -> Ints:
    # One successor cannot stand for all: it would be one draw, counted n times.
    successor = checks.finite(label, drawn, (n,)) if n > 1 else _one_or_each(label, drawn, n)
    is_state = (successor >= 0) & (successor < n_states) & (successor == np.floor(successor))
    checks.require(label, successor, is_state, f"a state from 0 to {n_states - 1}")
    return np.full(n, successor, np.int64)


def _checked_ends(label: str, drawn: ArrayLike, n: int) -> Bools:
    ends = _one_or_each(label, drawn, n)
    checks.require(label, ends, (ends == 0) | (ends == 1), "True or False")
    return np.full(n, ends > 0)
