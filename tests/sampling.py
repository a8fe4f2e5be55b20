"""Which cases of a test ``pytest --sample`` runs."""

import random
import re
import subprocess
from collections import defaultdict
from pathlib import Path

_CHECKED = r"\[(GMLVQ|KMeans|Regressor)\("


def commit():
    """That of the checkout, or "0" outside one."""
    try:
        command = ["git", "-C", Path(__file__).parent, "rev-parse", "--short=8", "HEAD"]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return "0"


def sample(items, seed):
    """Of a test that crosses lists, enough cases to use every row of each. Of the others, all."""
    tests = defaultdict(list)
    for item in items:
        if not (item.get_closest_marker("slow") or _is_a_slow_check(item)):
            tests[item.nodeid.partition("[")[0]].append(item)
    return {item for name, cases in tests.items() for item in _covering(cases, f"{seed} {name}")}


def _is_a_slow_check(item):
    """scikit-learn's checks on array-api-strict take seconds each, so few estimators get them."""
    return "array_namespace=array_api_strict" in item.name and not re.search(_CHECKED, item.name)


def _covering(cases, seed):
    choices = {case: _choices(case) for case in random.Random(seed).sample(cases, len(cases))}
    unused = set().union(*choices.values())
    while unused:
        best = max(choices, key=lambda case: len(choices[case] & unused))
        unused -= choices.pop(best)
        yield best


def _choices(item):
    """The row that a case takes from each list of parameters, and from each fixture."""
    values = item.callspec.params if hasattr(item, "callspec") else {}
    lists = [mark.args[0] for mark in item.iter_markers("parametrize")]
    lists = [re.findall(r"\w+", names) if isinstance(names, str) else names for names in lists]
    lists += [[name] for name in values if not any(name in names for names in lists)]
    return {tuple((name, id(values[name])) for name in names) for names in lists} or {item.nodeid}
