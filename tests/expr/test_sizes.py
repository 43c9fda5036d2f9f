import pytest

from matgrad.expr.sizes import ONE, Size, describe

m, n = Size.of("m"), Size.of("n")


def test_equal_polynomials_are_one_object():
    assert (m + n) * (m - n) is m * m - n * n
    assert Size.of(2) + 3 is Size.of(5)


@pytest.mark.parametrize(
    ("size", "divisor", "quotient"),
    [
        (m * n, n, m),
        (m * n + n, m + 1, n),
        (Size.of(6), Size.of(3), Size.of(2)),
        (m, n, None),
        (m + 1, m, None),
    ],
)
def test_exact_division(size, divisor, quotient):
    assert size.divided_by(divisor) is quotient


def test_shapes_are_described_as_they_are_declared():
    assert [describe(s) for s in [(ONE, ONE), (n, ONE), (ONE, n), (m * n, n - 1)]] == [
        "scalar",
        "n",
        "1 x n",
        "(m n) x (n - 1)",
    ]
