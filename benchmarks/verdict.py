"""How often the verdict names a false winner, and how often it finds a real one, in simulated comparisons."""

import numpy as np

from bayesoptuna.analysis.verdict import judge
from bayesoptuna.race import DEFAULT_REPEATS

COMPARISONS = 2000
# With this deviation for each contestant, a paired difference has a deviation of 1.
UNIT = 0.5**0.5


def share_won(means, deviations, by):
    rng, labels = np.random.default_rng(0), list(range(len(means)))
    noise = rng.normal(size=(COMPARISONS, len(means), DEFAULT_REPEATS)) * np.array(deviations)[:, None]
    luck_of_the_split = 3 * rng.normal(size=(COMPARISONS, 1, DEFAULT_REPEATS))
    scores = np.array(means)[:, None] + noise + luck_of_the_split
    return np.mean([judge(labels, each).winner in by for each in scores])


def main():
    print(
        "| Contestants | False winner: all equal | Two equal, the rest far behind "
        "| Found: 2 SD ahead of the next | Of all the others |"
    )
    print("|---|---|---|---|---|")
    for count in (2, 3, 5, 8):
        even, behind, anyone = [UNIT] * count, [-20] * (count - 2), range(count)
        shares = (
            share_won([0] * count, even, anyone),
            share_won([0, 0, *behind], even, anyone),
            share_won([2, 0, *behind], even, [0]),
            share_won([2] + [0] * (count - 1), even, [0]),
        )
        print(f"| {count} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
