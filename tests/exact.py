"""Robust values in 80-digit arithmetic, from the definitions. It shares no code with `revi`."""

import decimal
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

import numpy as np

decimal.setcontext(decimal.Context(prec=80, Emin=-(10**9), Emax=10**9))
ZERO, ONE, INFINITY = Decimal(0), Decimal(1), Decimal("Infinity")
NEARLY = 1 + Decimal("1e-60")  # So that a tilt that just reaches 0 is not lost to rounding.


def number(value):
    return value if isinstance(value, Decimal) else Decimal(float(value))


def dot(a, b):
    return sum((x * y for x, y in zip(a, b)), ZERO)


def root(function, low, high):
    """Return where a rising function crosses 0, or the end nearest to that."""
    at_low, at_high = function(low), function(high)
    if at_low >= 0 or at_high <= 0:
        return low if at_low >= 0 else high
    accuracy = (high - low) * Decimal("1e-42") + max(-low, high) * Decimal("1e-70")
    widths, last_side = [INFINITY] * 3, 0
    while high - low > accuracy:
        # False position, as in the Illinois method. Bisection steps in where that is slow.
        is_slow = high - low > widths[-3] / 2 or INFINITY in (at_high, -at_low)
        widths.append(high - low)
        share = ONE / 2 if is_slow else at_low / (at_low - at_high)
        middle = min(max(low + share * (high - low), low + accuracy / 2), high - accuracy / 2)
        value = function(middle)
        if value == 0:
            return middle
        if value < 0:
            low, at_low, at_high = middle, value, at_high / 2 if last_side < 0 else at_high
        else:
            high, at_high, at_low = middle, value, at_low / 2 if last_side > 0 else at_low
        last_side = -1 if value < 0 else 1
    return (low + high) / 2


class Row:
    """A distribution over values, lowest first. `floor` is the least value that mass can reach."""

    def __init__(self, p, v, floor=None):
        outcomes = sorted((number(x), number(mass)) for x, mass in zip(v, p) if mass > 0)
        total = sum(mass for _, mass in outcomes)
        self.v = [x for x, _ in outcomes]
        self.p = [mass / total for _, mass in outcomes]
        self.floor = self.v[0] if floor is None else min(number(floor), self.v[0])
        self.span = self.v[-1] - self.v[0]
        self.mean = self.v[0] + dot(self.p, [x - self.v[0] for x in self.v])

    def tv(self, radius):
        mean = self.mean
        for value, mass in zip(self.v[::-1], self.p[::-1]):
            moved = min(mass, radius)
            mean, radius = mean - moved * (value - self.floor), radius - moved
        return mean

    def tv_needed(self, level):
        fall, moved = self.mean - level, ZERO
        for value, mass in zip(self.v[::-1], self.p[::-1]):
            if fall > 0 and value > self.floor:
                moved += min(mass, fall / (value - self.floor))
                fall -= mass * (value - self.floor)
        return moved

    def bounded(self, lower, upper):
        q = list(lower)
        for i in range(len(q)):
            q[i] += min(upper[i] - q[i], 1 - sum(q))
        return dot(q, self.v)

    def prefixes(self):
        """Yield the mass, the other mass, the mean, the variance and the top of each prefix."""
        for size in range(1, len(self.v) + 1):
            p, above = self.p[:size], [x - self.v[0] for x in self.v[:size]]
            # From the likeliest, so that a rare outcome's variance is not lost in the rounding.
            centre = above[max(range(size), key=p.__getitem__)]
            mean = centre + dot(p, [x - centre for x in above]) / sum(p)
            variance = dot(p, [(x - mean) ** 2 for x in above]) / sum(p)
            yield sum(p), sum(self.p[size:]), mean, variance, above[-1]

    def chi2(self, radius):
        """The best of the linear tilts of a prefix that leave no mass negative."""
        best = self.mean - self.v[0]
        for mass, rest, mean, variance, top in self.prefixes():
            slack = radius * mass - rest
            if slack >= 0 and (top - mean) ** 2 * slack <= variance * NEARLY:
                best = min(best, mean - (variance * slack).sqrt())
        return self.v[0] + best

    def chi2_needed(self, level):
        least = INFINITY
        for mass, rest, mean, variance, top in self.prefixes():
            fall = max(mean - (level - self.v[0]), ZERO)
            if fall == 0:
                least = min(least, rest / mass)
            elif variance > 0 and (top - mean) * fall <= variance * NEARLY:
                least = min(least, (rest + fall**2 / variance) / mass)
        return least

    def tilted(self, log_steepness):
        """Return the mean and the KL divergence of an exponential tilt."""
        steepness = log_steepness.exp()
        u = [(x - self.v[0]) / self.span for x in self.v]
        weights = [
            mass * (-steepness * x).exp() if steepness * x < 2000 else ZERO
            for mass, x in zip(self.p, u)
        ]
        mean = dot(weights, u) / sum(weights)
        return self.v[0] + self.span * mean, max(-steepness * mean - sum(weights).ln(), ZERO)

    def kl(self, radius):
        if self.span == 0 or radius == 0:
            return self.mean
        return self.tilted(root(lambda x: _log_ratio(self.tilted(x)[1], radius), *STEEPNESS))[0]

    def kl_needed(self, level):
        if self.span == 0 or level >= self.mean:
            return ZERO
        fall = self.mean - level
        found = root(lambda x: _log_ratio(self.mean - self.tilted(x)[0], fall), *STEEPNESS)
        return self.tilted(found)[1]

    def priced(self, kind, price):
        """Return the least of mean plus `price` times divergence, and that divergence."""
        if kind == "tv":
            moved = sum(mass for mass, x in zip(self.p, self.v) if x - self.floor > price)
            return dot(self.p, [min(x, self.floor + price) for x in self.v]), moved
        if self.span == 0:
            return self.mean, ZERO
        if kind == "kl":
            mean, divergence = self.tilted((self.span / price).ln())
            return mean + price * divergence, divergence
        offers = []
        for mass, rest, mean, variance, top in self.prefixes():
            slope = mass / (2 * price)
            if (top - mean) * slope <= NEARLY:
                divergence = (rest + slope**2 * variance) / mass
                offers.append(
                    (self.v[0] + mean - slope * variance + price * divergence, divergence)
                )
        return min(offers)


STEEPNESS = (Decimal(-80), Decimal(90))  # As a logarithm: from no tilt to all on the lowest.


def _log_ratio(a, b):
    return (a / b).ln() if a > 0 else -INFINITY


def worst_case(kind, row, radius):
    """Return one row's worst case. For "cvar", `radius` is the level."""
    radius = number(radius)
    if kind == "none":
        return row.mean
    if kind == "contamination":
        return (1 - radius) * row.mean + radius * row.floor
    if kind == "cvar":
        return row.bounded([ZERO] * len(row.p), [mass / radius for mass in row.p])
    if kind == "interval":
        return row.bounded([max(x - radius, ZERO) for x in row.p], [x + radius for x in row.p])
    return getattr(row, kind.partition("-")[0])(radius)


def transported(p, offers, radius):
    """Return the Wasserstein worst case. `offers[j]` has outcome j's (worth, distance) choices."""
    prices = {ZERO} | {
        (worth - other) / (far - near)
        for choices in offers
        for worth, near in choices
        for other, far in choices
        if far > near and other < worth
    }
    total = sum(map(number, p))
    return max(
        dot(map(number, p), [min(w + price * d for w, d in choices) for choices in offers]) / total
        - price * number(radius)
        for price in prices
    )


def saddle(kind, rows, radius):
    """Return the lowest level to which one budget can bring every action's row."""
    radius, kind = number(radius), kind.partition("-")[0]
    low = max(getattr(row, kind)(radius) for row in rows)
    high = max(row.mean for row in rows)

    def left_over(level):
        needed = (getattr(row, f"{kind}_needed")(level) for row in rows if row.mean > level)
        return radius.sqrt() - sum(needed, ZERO).sqrt()

    return root(left_over, low, high) if low < high else high


def against(kind, rows, weights, radius):
    """Return the worst case of a mixture of actions under one budget, by its Lagrangian."""
    radius, kind = number(radius), kind.partition("-")[0]
    scale = max(weight * (row.v[-1] - row.floor) for row, weight in zip(rows, weights))
    if radius == 0 or scale == 0:
        return dot(weights, [row.mean for row in rows])

    def lagrangian(price):
        answers = [row.priced(kind, price / weight) for row, weight in zip(rows, weights)]
        spent = sum(divergence for _, divergence in answers)
        return dot(weights, [value for value, _ in answers]) - price * radius, spent

    if kind == "tv":
        prices = [weight * (x - row.floor) for row, weight in zip(rows, weights) for x in row.v]
        return max(lagrangian(price)[0] for price in [ZERO, *prices])
    ends = (-STEEPNESS[1] - radius.ln().max(0), -STEEPNESS[0])
    found = root(lambda x: -_log_ratio(lagrangian(scale * x.exp())[1], radius), *ends)
    return lagrangian(scale * found.exp())[0]


class Outcome(NamedTuple):
    successor: int
    ends: bool
    probability: float
    reward: float
    listed: bool = True  # If not, only its reward was given.


class Model:
    """A dict of outcomes for each pair, and what mass earns that a ball moves elsewhere."""

    def __init__(self, pairs, n_states, discount, terminal=(), arrival=None):
        self.pairs = {pair: some for pair, some in pairs.items() if pair[0] not in terminal}
        self.n_states, self.discount, self.terminal = n_states, number(discount), set(terminal)
        self.arrival = np.zeros(n_states) if arrival is None else arrival
        self.entering = defaultdict(set)
        for outcomes in self.pairs.values():
            for outcome in outcomes:
                self.entering[outcome.successor].add(outcome.reward)
        self.by_pair = all(len({o.reward for o in some}) == 1 for some in self.pairs.values())
        self.by_state = all(len(rewards) == 1 for rewards in self.entering.values())
        self.places = {(state, False) for state in range(n_states)}
        self.places |= {self.place(o) for some in self.pairs.values() for o in some}

    @classmethod
    def of_arrays(cls, P, R, discount, terminal=(), arrival=None):
        """From dense arrays. `R` gives each move's reward, unless that is NaN."""
        R = np.broadcast_to(R[..., None] if R.ndim == 2 else R, P.shape)
        pairs = {
            pair: [
                Outcome(t, False, p, R[pair][t], p > 0)
                for t, p in enumerate(P[pair])
                if not np.isnan(R[pair][t])
            ]
            for pair in np.ndindex(P.shape[:2])
        }
        return cls(pairs, len(P), discount, terminal, arrival)

    def place(self, outcome):
        return outcome.successor, outcome.ends and outcome.successor not in self.terminal

    def worth(self, place, reward, values):
        state, ends = place
        ahead = ZERO if ends else self.discount * values[state]
        return number(reward + self.arrival[state]) + ahead

    def moved_worth(self, outcomes, place, values):
        given = [o.reward for o in outcomes if self.place(o) == place]
        if not given and not self.by_pair and self.by_state:
            given = self.entering.get(place[0], [])
        return self.worth(place, min(given or [o.reward for o in outcomes]), values)

    def row(self, kind, outcomes, values):
        v = [self.worth(self.place(o), o.reward, values) for o in outcomes]
        floor = None
        if kind in ("tv-all", "contamination"):
            floor = min(self.moved_worth(outcomes, place, values) for place in self.places)
        elif kind == "tv-listed":
            floor = min(worth for worth, o in zip(v, outcomes) if o.listed)
        return Row([o.probability for o in outcomes], v, floor)

    def q_value(self, kind, radius, pair, values, distance=None):
        outcomes = self.pairs[pair]
        if kind != "wasserstein":
            return worst_case(kind, self.row(kind, outcomes, values), radius)
        worths = [self.moved_worth(outcomes, (t, False), values) for t in range(self.n_states)]
        offers = [
            [(self.worth(self.place(o), o.reward, values), ZERO)]
            + [
                (w, number(distance[o.successor][t]))
                for t, w in enumerate(worths)
                if t != o.successor
            ]
            for o in outcomes
        ]
        return transported([o.probability for o in outcomes], offers, radius)

    def backup(self, kind, radius, values, policy=None, distance=None):
        """Return one backup of each state: the best, or that of `(S, A)` probabilities."""
        result, ball = np.full(self.n_states, ZERO), kind.removeprefix("shared-")
        values = [ZERO if s in self.terminal else number(x) for s, x in enumerate(values)]
        for state in set(range(self.n_states)) - self.terminal:
            pairs = [pair for pair in self.pairs if pair[0] == state]
            if policy is not None:
                pairs = [pair for pair in pairs if policy[pair] > 0]
                weights = [number(policy[pair]) for pair in pairs]
                weights = [weight / sum(weights) for weight in weights]
            if ball == kind or len(pairs) == 1:
                q_values = [self.q_value(ball, radius, pair, values, distance) for pair in pairs]
                result[state] = max(q_values) if policy is None else dot(weights, q_values)
                continue
            rows = [self.row(ball, self.pairs[pair], values) for pair in pairs]
            if policy is None:
                result[state] = saddle(ball, rows, radius)
            else:
                result[state] = against(ball, rows, weights, radius)
        return result

    def enclosures(self, backup, guess, rounds=40):
        """Yield ever tighter bounds on the fixed point of `backup`, from Newton's method."""
        values, reach = np.array([number(x) for x in guess]), self.discount / (1 - self.discount)
        values[list(self.terminal)] = ZERO
        low, high = np.full(values.size, -INFINITY), np.full(values.size, INFINITY)
        anchor = [ZERO] if self.terminal or any(ends for _, ends in self.places) else []
        for attempt in range(rounds):
            backed_up = backup(values)
            change = backed_up - values
            low = np.maximum(low, backed_up + reach * min([*change, *anchor]))
            high = np.minimum(high, backed_up + reach * max([*change, *anchor]))
            yield low, high
            size = np.abs(change).max()
            if attempt % 8 == 7 or size == 0:  # Newton's method can cycle.
                values = (low + high) / 2
                continue
            nudge = size * Decimal("1e-15")
            nudges = np.where(np.eye(values.size, dtype=bool), nudge, ZERO)
            slopes = np.array([(backup(values + step) - backed_up) / nudge for step in nudges]).T
            slopes = slopes.astype(float).clip(0, 1)
            slopes /= np.maximum(slopes.sum(1, keepdims=True) / max(float(self.discount), 1e-9), 1)
            step = np.linalg.solve(np.eye(values.size) - slopes, (change / size).astype(float))
            values = values + size * np.array([number(x) for x in step])
