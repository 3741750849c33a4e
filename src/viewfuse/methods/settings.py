"""Rules for the values of settings, so that a bad one is refused before any work is done."""

import math
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from viewfuse.prepare import RECIPES


class Rule(NamedTuple):
    """A test of a setting's value, and the words for what passes it."""

    accepts: Callable[[Any], bool]
    wanted: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(lambda x: self.accepts(x) or other.accepts(x), f"{self.wanted} or {other.wanted}")


def whole(low: int = 1, high: int = 10**9) -> Rule:
    """A whole number in a closed range."""
    return Rule(
        lambda x: isinstance(x, Integral) and not isinstance(x, bool) and low <= int(x) <= high,
        f"a whole number from {low} " + (f"to {high:,}" if high != 10**9 else "up"),
    )


def real(low: float = 0, high: float = math.inf, *, above: bool = False) -> Rule:
    """A number from ``low``, or ``above`` it, to just below ``high``."""
    return Rule(
        lambda x: isinstance(x, Real) and low <= float(x) < high and not (above and x == low),
        f"a number {'above' if above else 'of at least'} {low}"
        + (f" and below {high}" if high < math.inf else ""),
    )


def one_of(*names: str) -> Rule:
    """One of a few words."""
    return Rule(lambda x: isinstance(x, str) and x in names, " or ".join(f'"{name}"' for name in names))


def optional(rule: Rule) -> Rule:
    """What ``rule`` accepts, or None."""
    return rule | Rule(lambda x: x is None, "None")


def sequence_of(rule: Rule) -> Rule:
    """A list or tuple whose items all pass ``rule``."""
    return Rule(
        lambda x: isinstance(x, list | tuple) and all(map(rule.accepts, x)),
        f"a list, each item {rule.wanted}",
    )


def per_view(rule: Rule) -> Rule:
    """A mapping from view names to values that pass ``rule``."""
    return Rule(
        lambda x: isinstance(x, Mapping) and all(map(rule.accepts, x.values())),
        f"a dict from view names to {rule.wanted}",
    )


flag = Rule(lambda x: isinstance(x, bool | np.bool_), "True or False")

_recipe = one_of("auto", *RECIPES)
COMMON_RULES = {
    # The range of k is checked against the number of samples.
    "n_clusters": one_of("auto")
    | Rule(lambda x: isinstance(x, Integral) and not flag.accepts(x), "a whole number"),
    "k_range": optional(
        Rule(
            lambda x: sequence_of(whole()).accepts(x) and len(x) == 2 and x[0] <= x[1],
            "a pair of whole numbers from 1 up, the smaller first,",
        )
    ),
    "preparation": _recipe | per_view(_recipe),
    "n_components": optional(whole()),
    "max_samples": optional(whole(2)),
    "device": Rule(
        lambda x: bool(re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(x))),
        '"auto", "cpu", "cuda", "cuda:N" or "mps"',
    ),
    "random_state": optional(
        whole(0, 2**32 - 1) | Rule(lambda x: isinstance(x, np.random.RandomState), "a RandomState")
    ),
}
