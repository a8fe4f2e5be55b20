"""The suite rejects planted faults, each for the right reason, and passes sound code."""

import math
import warnings

import numpy as np
import pytest
from array_api_compat import array_namespace

import lpq
from lpq import Lp
from lpq.testing import check_dissimilarity, parametrize_with_checks
from lpq.testing._array_checks import backends_agree
from lpq.testing._backends import chosen_backends
from lpq.testing._contract_checks import gradient
from lpq.testing._dissimilarities import DissimilaritySubject
from lpq.testing._subject import Options
from lpq_divergences import KL, JensenShannon
from lpq_kernels import Gaussian
from tests.samples import Cauchy, PlainKL, Wide


class Skew(lpq.Dissimilarity):
    """Sound, and without the symmetry under which a swap is the same as a wrong sign."""

    def __call__(self, x, w):
        return array_namespace(x).sum((x - w) ** 2 * (1 + w**2), axis=-1)

    def gradient(self, x, w):
        by_x = 2 * (x - w) * (1 + w**2)
        return by_x, 2 * w * (x - w) ** 2 - by_x


def planted(base=Skew, **members):
    return type("Planted", (base,), members)()


def with_gradient(change):
    return planted(gradient=lambda self, x, w: change(*Skew().gradient(x, w)))


def with_value(change):
    return planted(__call__=lambda self, x, w: change(Skew()(x, w), x, w))


class Rooted(lpq.Dissimilarity):
    def __call__(self, x, w):
        return array_namespace(x).sum((x - w) ** 2, axis=-1) ** 0.5

    def gradient(self, x, w):
        by_x = (x - w) / self(x, w)[..., None]
        return by_x, -by_x


class Steep(Lp):
    def __init__(self, p=1, smoothing="quasi", alpha=1e4):
        super().__init__(p, smoothing, alpha)


class Printed(lpq.Dissimilarity):
    """Smooth l_1 as it is printed, which overflows float32."""

    def __call__(self, x, w):
        xp = array_namespace(x)
        return xp.sum(xp.log(xp.cosh(20 * (x - w))) / 20, axis=-1)

    def gradient(self, x, w):
        by_x = array_namespace(x).tanh(20 * (x - w))
        return by_x, -by_x


def in_place(self, x, w):
    value = Skew()(x, w)
    x -= 1
    return value


def set_in_place(self, sample):
    self.width = 1.0
    return self


def on_default_device(value, x, w):
    return value + array_namespace(x).zeros((), dtype=x.dtype)


FAULTS = {
    "wrong sign": (with_gradient(lambda a, b: (a, -b)), "gradient.*∂d/∂w.*the sign is wrong"),
    "lost factor 2": (with_gradient(lambda a, b: (a / 2, b)), "gradient.*∂d/∂x.* 0.5 times"),
    "off by 1 %": (with_gradient(lambda a, b: (a, 1.01 * b)), "gradient.*∂d/∂w.* 1.01 times"),
    "swapped": (with_gradient(lambda a, b: (b, a)), "gradient.*are swapped"),
    "lost term": (with_gradient(lambda a, b: (a, -a)), "gradient.*a missing term"),
    "one gradient": (with_gradient(lambda a, b: a), "did not return 2 arrays"),
    "steep and off by 1 %": (
        planted(Steep, gradient=lambda s, x, w: [1.01 * g for g in Steep().gradient(x, w)]),
        "gradient.* 1.01 times",
    ),
    "wrong in the steep bend only": (
        planted(Steep, gradient=lambda s, x, w: Steep(alpha=2e4).gradient(x, w)),
        "gradient.*a special case",
    ),
    "NaN at x = w": (Rooted(), "gradient.*not finite.*0/0"),
    "negative": (with_value(lambda d, x, w: d - 0.01), "non_negative"),
    "offset": (with_value(lambda d, x, w: d + 0.001), "zero_diagonal.*0.001"),
    "sum over all axes": (with_value(lambda d, x, w: np.sum(d)), "broadcasting.*axis=-1"),
    "pairs mixed": (with_value(lambda d, x, w: d * (1 + np.std(d))), "mixes up the pairs"),
    "input changed": (planted(__call__=in_place), "inputs_unchanged.*in place"),
    "NumPy only": (
        planted(__call__=lambda s, x, w: ((x - w) ** 2 * (1 + w**2)).sum(axis=-1)),
        "array_api_strict.*NumPy only",
    ),
    "default device": (with_value(on_default_device), "dtype_and_device.*array_api_strict"),
    "float32 promoted": (
        with_value(lambda d, x, w: d * np.sqrt(1) if array_namespace(x) is NUMPY else d),
        "dtype on numpy float32.*NumPy constant",
    ),
    "float32 overflows": (Printed(), "backends_agree.*float32 is not finite"),
    "not symmetric": (planted(symmetric=True), r"symmetry.*d\(w, x\)"),
    "not the median": (planted(centroid="median"), "centroid.*not the best prototype"),
    "not translation invariant": (planted(invariances={"translation"}), "a translation changes"),
    "not scaling invariant": (planted(invariances={"scaling"}), "a scaling changes"),
    "not offset invariant": (planted(invariances={"offset"}), "offset changes"),
    "not permutation invariant": (
        planted(lpq.Mahalanobis, invariances={"permutation"}),
        "a permutation changes",
    ),
    "not separable": (planted(Wide, separable=True), "relevances.*no plain sum"),
    "wrong under relevances": (
        planted(weighted=lambda s, x, w, r: s(r**2 * x, r**2 * w)),
        "relevances.*∂weighted",
    ),
    "bound 10 % too tight": (
        planted(Steep, error_bound=lambda s, x, w: 0.9 * Steep.error_bound(s, x, w)),
        "error_bound.*too tight",
    ),
    "no convergence": (
        planted(Steep, with_params=lambda s, **p: Steep(**p | {"alpha": 1e4})),
        "convergence",
    ),
    "own parameter off": (
        planted(Wide, parameter_gradient=lambda s, x, w: {"width": 2 * s.by_width(x, w)}),
        "parameter_gradient.*∂d/∂width.* 2 times",
    ),
    "own parameter missing": (
        planted(Wide, parameter_gradient=lambda s, x, w: {}),
        "has no gradient",
    ),
    "pairwise swapped": (
        planted(pairwise=lambda s, X, W: s(W[None], X[:, None])),
        "pairwise.*X and W swapped",
    ),
    "wrong surrogate": (planted(surrogate=lambda s: (Lp(), lambda d: d)), "surrogate.*is not d"),
    "adapt in place": (planted(adapt=set_in_place), "adapt changed the object"),
    "argument not kept": (planted(__init__=lambda s, k=1: None), "does not keep its argument 'k'"),
    "0/0 where both are 0": (
        planted(PlainKL, __call__=lambda s, x, w: np.sum((x - w) ** 2 / (x + w), axis=-1)),
        "zero_diagonal.*not finite.*0/0",
    ),
    "misspelt": (planted(seperable=True), "'seperable'.*misspelling of 'separable'"),
    "width not declared": (with_value(lambda d, x, w: d + 0 * (x @ np.ones(9))), "n_features"),
    "domain not declared": (planted(PlainKL, domain="real"), "not finite.*declare its domain"),
}
NUMPY = array_namespace(np.zeros(1))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_rejected_with_its_cause(fault):
    dissimilarity, message = FAULTS[fault]
    with pytest.raises(AssertionError, match=f"(?s){message}"):
        check_dissimilarity(dissimilarity, max_examples=20)


def test_a_failure_shows_a_minimal_input_and_both_numbers():
    with pytest.raises(AssertionError) as failure:
        check_dissimilarity(with_gradient(lambda a, b: (a / 2, b)))
    lines = str(failure.value).splitlines()
    numbers = dict(line.strip().split(" = ") for line in lines[1:-1])
    assert numbers == {
        "x": "[0, 0]",
        "w": "[0, 1]",
        "∂d/∂x[1]": "-2",
        "finite differences": "-4",
    }


@pytest.mark.parametrize("sound", [Skew(), Cauchy(), PlainKL(), Wide()], ids=type)
def test_the_unspoilt_ones_pass(sound):
    outcomes = check_dissimilarity(sound)
    assert outcomes["gradient"] == outcomes["backends_agree"] == "passed"
    assert outcomes["error_bound"] == "skipped: approximates nothing"


@pytest.mark.parametrize("sound", [Skew(), PlainKL(), Lp(1, "exact"), Lp(math.inf)], ids=type)
def test_a_numerical_gradient_passes(sound):
    with warnings.catch_warnings(action="ignore"):
        numerical = lpq.from_function(sound, domain=sound.domain)
    backends = ["numpy", "array_api_strict"]  # finite differences need float64, which JAX lacks
    assert (
        check_dissimilarity(numerical, max_examples=20, backends=backends)["gradient"] == "passed"
    )


def test_numpy_only_code_passes_where_that_is_all_it_is_for():
    outcomes = check_dissimilarity(FAULTS["NumPy only"][0], backends=["numpy"])
    assert outcomes["dtype_and_device"] == "passed"


def test_the_literal_form_is_exempt_from_the_zero_diagonal():
    assert check_dissimilarity(Lp(1, centered=False))["zero_diagonal"].startswith("skipped")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backends": "numpy"}, "must be a list"),
        ({"backends": ["numpi"]}, "must be one of"),
        ({"max_examples": 0}, "max_examples"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_dissimilarity("lp", **options)


@pytest.mark.slow
@parametrize_with_checks(
    [Lp(0.5), Lp(1, "soft"), Lp(1.5, root=True), Lp(3), Lp(math.inf), lpq.Mahalanobis(np.eye(20))],
    max_examples=20,
)
def test_other_forms_pass(check):
    check()


@pytest.mark.slow
@pytest.mark.parametrize(
    "hard", [Lp(0.5, "exact"), Lp(math.inf, "exact"), Lp(math.inf, "soft", 1e5)], ids=repr
)
def test_kinks_and_steep_bends_raise_no_alarm_under_many_seeds(hard):
    for seed in range(50):
        DissimilaritySubject(hard, Options(seed, 6, chosen_backends(["numpy"]))).run(gradient)


class NaiveJensenShannon(JensenShannon):
    def term(self, x, w):
        middle = (x + w) / 2
        return (KL().term(x, middle) + KL().term(w, middle)) / 2


class ClippedKL(PlainKL):
    def __call__(self, x, w):
        limit = float(np.finfo(x.dtype).max) ** 0.9
        return np.sum(x * np.log(np.where(x == 0, 1, np.minimum(x / w, limit))) - x + w, axis=-1)


class LateRelevances(Lp):
    def weighted(self, x, w, relevances):
        return np.abs(x - w) ** self.p @ relevances


@pytest.mark.parametrize("d", [NaiveJensenShannon(), ClippedKL(), LateRelevances(7.3)], ids=type)
def test_an_intermediate_that_leaves_the_float_range_is_caught(d):
    subject = DissimilaritySubject(d, Options(0, 5, chosen_backends(["numpy"])))
    with pytest.raises(AssertionError, match="wrong on extreme values"):
        subject.run(backends_agree)


@pytest.mark.backends("torch", "strict.device1", dtype="float64")
def test_code_for_one_library_gets_no_other_arrays(arrays):
    def only_there(function):
        def checked(*arguments, **options):
            given = [each for each in arguments if hasattr(each, "shape")]
            assert all(array_namespace(each) is arrays.xp for each in given)
            return function(*arguments, **options)

        return checked

    class Native(Gaussian):
        pass

    names = "__call__", "gradient", "adapt", "weighted", "weighted_gradient", "surrogate"
    for name in *names, "parameter_gradient", "weighted_parameter_gradient":
        setattr(Native, name, only_there(getattr(Gaussian, name)))
    options = {"max_examples": 5, "backends": [arrays.xp.__name__.rpartition(".")[2]]}
    outcomes = check_dissimilarity(Native(learn_sigma=True), **options)
    assert {outcomes[name] for name in ("gradient", "parameter_gradient", "surrogate")} == {
        "passed"
    }
    functions = map(only_there, (lpq.smooth.soft_abs, lpq.smooth.soft_abs_derivative))
    smooth = lpq.testing.SmoothFunction(*functions, lpq.smooth.soft_abs_bound, "abs")
    assert set(lpq.testing.check_smooth_function(smooth, **options).values()) == {"passed"}
