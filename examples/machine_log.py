"""From a log to a policy with error bars. The log is synthetic: 600 steps of a wearing machine."""

from pathlib import Path

import revi

mdp = revi.MDP.from_transitions(Path(__file__).with_name("machine_log.csv"), discount=0.9)
print(revi.coverage(mdp))

best = revi.solve(mdp)
low, high = best.interval()
for name in ("good", "worn"):
    state = mdp.state_names.index(name)
    action = mdp.action_names[best.policy[state]]
    print(f"{name}: {action}, worth {low[state]:.1f} to {high[state]:.1f}.")
print("Do not trust these intervals where pairs were hardly tried.")
