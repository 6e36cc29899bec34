"""How the actions of one state share a budget, found with their own duals alone.

Let `Q_a(b)` be action a's worst case at radius b. It is convex and falls as b grows. Over splits
with `sum(b_a) <= radius`, a policy's value is the least `sum(weight_a * Q_a(b_a))`, and the optimal
value is the least `max(Q_a(b_a))`.

Any split bounds the value from above, and the tangents of the `Q_a` bound it from below. So the
error that is returned holds however the split was found.
"""
