"""Policies: whole-number actions for each state, or probabilities for each pair."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from revi import checks
from revi.array_types import Bools, FloatRows, Floats, Policy
from revi.model.mdp import MDP
from revi.outcomes.arguments import check_order, labels_of


def is_mixed(policy: Policy) -> bool:
    """Say whether a checked policy holds probabilities."""
    return policy.dtype.kind == "f"


def has_steps(policy: Policy) -> bool:
    """Say whether a checked policy has a first axis over steps."""
    return policy.ndim == (3 if is_mixed(policy) else 2)


def checked_policy(mdp: MDP, policy: ArrayLike, n_steps: int | None = None) -> Policy:
    """Return a user's policy as actions or probabilities, which may differ over `n_steps`."""
    given = checks.finite("policy", policy)
    as_typed = np.asarray(policy)
    names = mdp.outcomes.names
    actions = (mdp.n_states,)
    pairs = (mdp.n_states, mdp.n_actions)
    may_be_actions = given.shape in (actions, (n_steps, *actions))
    may_be_mixed = given.shape in (pairs, (n_steps, *pairs))
    if may_be_mixed and (not may_be_actions or as_typed.dtype.kind == "f"):
        check_order("policy", labels_of(policy), names)
        return _checked_probabilities(mdp, given)
    if may_be_actions:
        check_order("policy", labels_of(policy)[-1:], [names.states])  # Steps come before states.
        return _checked_actions(mdp, given, as_typed)
    steps = f", or {n_steps} of either" if n_steps else " (one for each step needs horizon=)"
    raise ValueError(
        f"policy has shape {given.shape}. It must be {actions} actions or {pairs} "
        f"probabilities{steps}."
    )


def _checked_probabilities(mdp: MDP, given: FloatRows) -> Policy:
    given[..., mdp.terminal, :] = np.arange(mdp.n_actions) == 0
    policy = checks.distributions("policy", given)
    forbidden = np.argwhere((policy > 0) & _is_forbidden(mdp))
    if forbidden.size:
        state, action = forbidden[0, -2:]
        raise _not_available(mdp, state, action)
    return policy


def _checked_actions(mdp: MDP, given: Floats, as_typed: Policy) -> Policy:
    is_action = (given >= 0) & (given < mdp.n_actions) & (given == np.floor(given))
    checks.require("policy", as_typed, is_action, f"an action from 0 to {mdp.n_actions - 1}")
    policy = np.where(mdp.outcomes.terminal, 0, given.astype(np.int64))
    forbidden = np.argwhere(_is_forbidden(mdp)[np.arange(mdp.n_states), policy])
    if forbidden.size:
        place = tuple(forbidden[0])
        raise _not_available(mdp, state=place[-1], action=policy[place])
    return policy


def _is_forbidden(mdp: MDP) -> Bools:
    return np.asarray(mdp.outcomes.table.reward.reshape(mdp.n_states, -1) == -np.inf)


def _not_available(mdp: MDP, state: int, action: int) -> ValueError:
    pair = mdp.outcomes.names.of_pair(state * mdp.n_actions + action)
    return ValueError(f"The policy takes {pair}, which is not available. Choose one that is.")
