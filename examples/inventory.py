"""From a table to a robust policy: how much stock to order when demand is uncertain."""

from pathlib import Path

import revi

mdp = revi.MDP.from_table(Path(__file__).with_name("inventory.csv"), discount=0.95)
ball = revi.TV(0.2, support="nominal")
plain, robust = revi.solve(mdp), revi.solve(mdp, ball)

for state, usual, careful in zip(mdp.state_names, plain.policy, robust.policy):
    print(f"stock {state}: {mdp.action_names[usual]}, or robustly {mdp.action_names[careful]}")
print(f"Worst case over {ball}:")
print(f"  plain policy  {revi.evaluate(mdp, plain.policy, ball).start_value:.3f}")
print(f"  robust policy {robust.start_value:.3f}")
