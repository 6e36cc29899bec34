"""The states of Gymnasium's Blackjack, which keeps cards where others keep a number."""

from __future__ import annotations

import itertools
from collections import Counter

from gymnasium.envs.toy_text import blackjack

# The player's total, the dealer's card, a usable ace, and a natural. The last is added to the
# observation, because a natural pays differently from another 21.
State = tuple[int, int, int, int]


def states() -> list[State]:
    """Return every state in which the player may act."""
    hard_hands = [(total, 0, 0) for total in range(4, 22)]
    soft_hands = [(total, 1, 0) for total in range(12, 22)]
    hands = [*hard_hands, *soft_hands, (21, 1, 1)]
    return [(total, card, ace, natural) for total, ace, natural in hands for card in range(1, 11)]


def chances_at_the_deal() -> list[float]:
    """Return the probability of starting in each of `states`."""
    deals = Counter(
        (
            blackjack.sum_hand(hand),
            card,
            blackjack.usable_ace(hand),
            int(blackjack.is_natural(hand)),
        )
        for card, *hand in itertools.product(blackjack.deck, repeat=3)
    )
    return [deals[state] / deals.total() for state in states()]


def set_state(env: blackjack.BlackjackEnv, state: State) -> None:
    """Deal cards that make this state. The dealer's hidden card is drawn anew."""
    total, card, has_ace, is_natural = state
    if total == 21 and not is_natural:  # Two cards that make 21 would be a natural.
        env.player = [1, 5, 5] if has_ace else [10, 9, 2]
    elif has_ace:
        env.player = [1, total - 11]
    else:
        env.player = [total // 2, total - total // 2]
    env.dealer = [card, blackjack.draw_card(env.np_random)]


def get_state(env: blackjack.BlackjackEnv, observation: tuple[int, int, int]) -> State:
    """Return the observation, and whether the hand is a natural."""
    return (*observation, int(blackjack.is_natural(env.player)))
