"""From a log to a policy with a guarantee. The log is synthetic: 600 steps of a wearing machine."""

from pathlib import Path

import revi

mdp = revi.MDP.from_transitions(Path(__file__).with_name("machine_log.csv"), discount=0.9)
print(revi.coverage(mdp))

plain = revi.solve(mdp)
low, high = plain.interval()
safe = revi.solve(mdp, revi.TV(revi.confidence_radius(mdp, delta=0.05)))
for state in (mdp.state_names.index("good"), mdp.state_names.index("worn")):
    print(
        f"{mdp.state_names[state]}: {mdp.action_names[plain.policy[state]]}, "
        f"worth {low[state]:.1f} to {high[state]:.1f}. With 95% confidence, "
        f"{mdp.action_names[safe.policy[state]]} earns at least {safe.values[state]:.1f}."
    )
