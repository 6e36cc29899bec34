"""The constants that are tuned for speed, with what each trades. None affects a bound's truth.

They were tuned on `tests/benchmarks/shapes.py`, and none is sharp. The safeguards of a root search
stay beside its formula.
"""

# Memory

READ_AHEAD = 256  # Outcomes to prefetch in a sweep. More hides more latency, and crowds the cache.
ROWS_AHEAD = 6  # The same, for scattered rows.
QUEUE = 512  # Pairs that are screened at once. More feeds the prefetch, and crowds the cache.
EVEN_ROWS = 1.5  # If the widest row is within this of the mean, give all its space, uncounted.
ELIMINATION_MEMORY = 250_000  # Numbers that elimination may hold, however small the model is.

# Backups

NARROW_ROW = 16  # Up to here, comparing all outcomes costs less than a search's missed branches.
INTERPOLATIONS = 4  # Steps of a quantile's search before it also bisects: luck against crawling.
BANDED_OUTCOMES = 100  # For each state. With fewer, a band costs more to scan than it saves.
BAND_SHARE = 4  # A band is scanned only if the state has this many outcomes for each of its states.
ROW_WORK = 4  # What starting a row costs, in outcomes. With the next two, it prices a backup.
SADDLE_WORK = 5  # Duals for each action at a shared budget's saddle point,
BISECTION_WORK = 50  # and against a given policy.

# Shared budgets

SPLIT_STEPS = 30  # Newton's, mostly under 6, before bisection takes over at ten times the cost.
SPLIT_STEPS_IN_ROOTS = 12  # Lines in the root of a part fit a smooth ball better, but may cycle.
LEVEL_STEPS = 20  # For one level, beyond one for each action. More would only polish rounding.
RETREAT = 8  # A part that was too large for a useful tangent is tried this many times smaller.
WIDENINGS = 12  # Of the brackets against a given policy, each of two duals for an action,
WIDER = 4  # by this factor. Smaller steps give a tighter bound, and take longer.
FLAT_TANGENT = 8  # One that falls by under a rounding over this would only misguide Newton.

# Newton steps

PROGRESS = 0.9  # A residual below this share of the best is progress. Lower is less patient.
SETTLED = 0.1  # Below this share of the residual, the old policy's part no longer matters.
ROUNDS_TO_STALL = 10  # Without progress, plus a share of those so far: patience against cycles.
ROUNDS_SHARE = 8
STRICTER = 4  # Each stall asks this much more of every linear solve: fewer cycles, longer rounds.
CHEAP_BACKUP = 10  # Sweeps. Past this cost, the policy is held for longer between full backups,
HOLDING_POWER = 4.0  # by this power of the excess.
HOLDING_PROGRESS = 0.999  # A held round that leaves more of the residual than this
HOLDING_RELIEF = 1.5  # asks this much less of the next, so that holding always ends.
MANY_CHANGES = 0.01  # While over this share of the states change action, a step is soon outdated,
ROUGH_STEP = 0.1  # so it leaves this share of the residual,
FINE_STEP = 0.01  # and otherwise this.
TARGET_SHARE = (
    0.25  # No step aims below this share of the target: one more round, or wasted sweeps.
)
LINEAR_LIMIT = 3  # A residual within this factor of what the last step left doubles its budget.
MOST_STALLS = 30  # Give up after these,
PATIENCE = 100_000  # or after these sweeps without progress,
PATIENCE_FACTOR = 3  # plus this many times those before it: a refusal, or a longer wait.

# Linear solves

TINY = 8  # States. Up to here, elimination beats any iteration.
JACOBI_TRIAL = 6  # Steps before Jacobi is judged. It alone can use threads.
SLOW_JACOBI = 0.8  # It is too slow if two steps leave more than this share of the residual.
LEAST_SWEEPS = 20  # The budget of a linear solve, which adapts between these.
MOST_SWEEPS = 1 << 20
ORDER_LASTS = 600  # Sweeps. Ordering the states costs about 25, and a stale order slows each.
HUB_DEGREE = 16  # Times the mean. Such a state goes last, or it would widen every row's envelope.
ENVELOPE_COST = 6.0  # Of each number in an elimination, in entries of a sweep,
PRODUCT_COST = 0.25  # and of each of its products.
CHEAP_ELIMINATION = 12  # Sweeps. Above this, half its price goes first on iterating.
PLAIN_SWEEPS = 4  # Before BiCGSTAB, whose steps cost more. They often suffice.
BLOW_UP = 1e6  # BiCGSTAB starts again once its residual is this far above its best.

# Threads and Ctrl-C, in outcomes

WORK_FOR_A_THREAD = 150_000  # Below this, starting a thread costs more than it saves.
WORK_IN_A_BLOCK = 2_000_000  # Ctrl-C is seen between blocks, and each costs a claim.
SHARED_BLOCKS = 20  # A shared budget's blocks are this many times smaller.
BLOCKS_FOR_A_THREAD = 16  # More balance the load, and cost more claims.
WORK_BETWEEN_CHECKS = (
    4_000_000  # Some milliseconds. A look for Ctrl-C takes the interpreter's lock.
)
STATES_BETWEEN_CHECKS = 16  # In a sweep. More cost less counting, and answer Ctrl-C later.
IDLE_POLLS = 200_000  # Before a helper sleeps. More answers sooner, and burns a core.
WORK_IN_A_TRIAL_BLOCK = 60_000  # Hides the cost of a new stream. It also fixes what a seed draws.
MOST_TRIALS_IN_A_BLOCK = 2048  # The same for tiny models. More are shared out less evenly.
