"""From a simulator to a robust policy. Blackjack has no table, so REVI steps the real game."""

import sys

import revi

n_samples = int(sys.argv[1]) if len(sys.argv) > 1 else 300
simulator = revi.Simulator.from_gymnasium("Blackjack-v1", discount=0.99, rewards="distinct")
drawn = revi.estimate(simulator, n_samples, seed=0)

for ball in (None, revi.Chi2(0.05)):
    solution = revi.solve(drawn, ball)
    low, high = solution.interval()
    hand = drawn.state_names.index((16, 10, 0, 0))  # A hard 16 against a ten.
    print(f"{ball or 'No ball'}: a game is worth {solution.start_value:.4f}")
    print(f"  16 against a ten is worth {low[hand]:.3f} to {high[hand]:.3f}")
