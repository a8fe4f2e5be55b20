"""How any subject must treat arrays: leave them alone, and answer in kind on every backend."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj
from numpy.typing import NDArray

from lpq._arrays import Array, to_host
from lpq.testing._backends import Backend
from lpq.testing._subject import Inputs, Subject, Violation, copies, require_finite

_SHARE = 0.2
_EXTREME_TOLERANCE = 2e-3
_OUT_OF_RANGE = (
    "an intermediate that overflows, underflows or is clipped, although the result fits. The mean "
    "of two subnormals can be 0, and a power can overflow before a small relevance meets it"
)
_NUMPY_ONLY = (
    "code that works for NumPy only. Take functions from xp = array_api_compat.array_namespace(x) "
    "in place of np and of array methods, and make new arrays like x. If NumPy is all you want, "
    "pass backends=['numpy']"
)


def inputs_unchanged(subject: Subject) -> None:
    @subject.for_all(subject.batches(), share=_SHARE)
    def _(**inputs: Any) -> None:
        passed = copies(inputs, subject.reference)
        with suppress(Exception):  # a later check meets it too, and knows more of the cause
            subject.results(**passed)
        for name, after in ((name, to_host(array)) for name, array in passed.items()):
            if not np.array_equal(after, inputs[name]):
                cause = "an operation in place, such as x -= w. Write z = x - w"
                raise Violation(f"it changed {name}", {f"{name} afterwards": after}, cause)


def dtype_and_device(subject: Subject) -> None:
    @subject.for_all(subject.batches(), share=0)
    def _(**inputs: Any) -> None:
        for backend in subject.options.backends:
            like = backend(np.zeros(1))
            for name, result in _results_on(backend, subject, inputs).items():
                _require_like(name, result, like, backend)


def backends_agree(subject: Subject) -> None:
    @subject.for_all(subject.batches(), share=_SHARE)
    def _(**inputs: Any) -> None:
        reference = _reference_results(subject, inputs)
        sensitivity = _rounding_sensitivity(subject, inputs, reference)
        magnitude = subject.magnitude(**inputs)
        for backend in subject.options.backends:
            results = _results_on(backend, subject, inputs)
            is_single = backend.dtype == "float32"
            for name in sorted(results.keys() & reference.keys()):
                found = to_host(results[name])
                expected = reference[name]
                label = f"{name} on {backend}"
                require_finite({label: found}, "an overflow, as in exp(αx) for float32")
                size = np.max(np.abs(expected)) + magnitude
                allowed = (3e-4 if is_single else 1e-7) * size + 4 * sensitivity.get(name, 0)
                if not np.all(np.abs(found - expected) <= allowed):
                    numbers = {label: found, f"{name} on {subject.reference}": expected}
                    cause = "a formula that cancels" if is_single else "a branch on the library"
                    raise Violation(f"{name} differs on {backend}", numbers, cause)

    _check_extremes(subject)


def _reference_results(subject: Subject, inputs: Inputs) -> dict[str, NDArray[Any]]:
    results = subject.results(**copies(inputs, subject.reference))
    return {name: to_host(result) for name, result in results.items()}


def _check_extremes(subject: Subject) -> None:
    """float64 has room where float32 has none, so it shows an intermediate that left the range."""
    single = replace(subject.reference, dtype="float32")

    def check(**inputs: Any) -> None:
        reference, results = (
            subject.values(**copies(inputs, b)) for b in (subject.reference, single)
        )
        for name, expected in ((name, float(value)) for name, value in reference.items()):
            found = float(results[name])
            allowed = _EXTREME_TOLERANCE * (abs(expected) + subject.magnitude(**inputs))
            if (
                abs(expected) < np.finfo(np.float32).max / 2
                and not abs(found - expected) <= allowed
            ):
                numbers = {f"{name} on {single}": found, f"{name} on {subject.reference}": expected}
                raise Violation(f"{name} is wrong on extreme values", numbers, _OUT_OF_RANGE)

    if (extremes := subject.extremes()) is not None:
        simplest, drawn = extremes
        subject.for_each(simplest, check)
        subject.for_all(drawn, share=0.5)(check)


def _results_on(backend: Backend, subject: Subject, inputs: Inputs) -> dict[str, Array]:
    try:
        return subject.results(**copies(inputs, backend))
    except Exception as error:
        fault = f"on {backend} it raised {type(error).__name__}: {str(error).rstrip('.')}"
        raise Violation(fault, {}, _NUMPY_ONLY) from error


def _require_like(name: str, result: Any, like: Array, backend: Backend) -> None:
    def violation(what: str, found: object, expected: object, cause: str) -> Violation:
        numbers = {f"the {what} of {name}": found, f"the {what} of the input": expected}
        return Violation(f"{name} changes the {what} on {backend}", numbers, cause)

    if not is_array_api_obj(result) or array_namespace(result) is not array_namespace(like):
        raise violation("type", type(result), type(like), _NUMPY_ONLY)
    if result.dtype != like.dtype:
        cause = (
            "a NumPy constant such as np.log(2), or an array made without dtype=x.dtype. "
            "Python floats, as from the math module, promote nothing"
        )
        raise violation("dtype", result.dtype, like.dtype, cause)
    if device(result) != device(like):
        cause = "an array made without device=array_api_compat.device(x)"
        raise violation("device", device(result), device(like), cause)


def _rounding_sensitivity(
    subject: Subject, inputs: Inputs, reference: dict[str, Array]
) -> dict[str, NDArray[Any]]:
    """How far a few float32 roundings of the input move each result.

    At a kink or a tie that is a jump, and backends may land on either side of it.
    """
    sensitivity: dict[str, NDArray[Any]] = {}
    for size in 1e-6, -1e-6:
        random = np.random.default_rng(0)

        def nudged(array: NDArray[Any], size: float = size, random: Any = random) -> NDArray[Any]:
            return array * (1 + size * random.uniform(-1, 1, array.shape))

        results = _reference_results(subject, copies(inputs, nudged))
        for name in results.keys() & reference.keys():
            moved = np.max(np.abs(results[name] - reference[name]), axis=-1, keepdims=True)
            sensitivity[name] = np.maximum(moved, sensitivity.get(name, 0))
    return sensitivity
