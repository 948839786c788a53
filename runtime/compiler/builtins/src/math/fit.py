#!/usr/bin/env python3
"""Writes coefficients.rs: `python3 fit.py > coefficients.rs && rustfmt coefficients.rs`. Needs mpmath.

Each fit is a least-squares one at Chebyshev points, which Lawson's reweighting brings close to the minimax one.
Coefficients are then rounded one at a time, and the rest fitted again to make up for it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp
from mpmath import mpf

mp.mp.dps = 90
POINTS, ROUNDS = 120, 12
FLOAT_BITS, DOUBLE_BITS = 24, 53
Function = Callable[[mpf], mpf]


@dataclass
class Size:
    """A fit's interval, and how many coefficients it has above and below the line."""

    low: float
    high: float
    above: int
    below: int = 1


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def fit(function: Function, scale: Function, size: Size, bits: int) -> tuple[list[mpf], list[mpf], mpf]:
    """The numerator, the denominator and the largest error, which is measured in units of `scale`."""
    middle, radius = (mpf(size.high) + size.low) / 2, (mpf(size.high) - size.low) / 2
    xs = [middle - radius * mp.cospi((n + mpf(0.5)) / POINTS) for n in range(POINTS)]
    ys, scales = [function(x) for x in xs], [abs(scale(x)) for x in xs]
    rows = [[x**n for n in range(size.above)] + [-y * x**n for n in range(1, size.below)] for x, y in zip(xs, ys)]
    columns, count = list(zip(*rows)), size.above + size.below - 1

    def parts(found: list[mpf]) -> tuple[list[mpf], list[mpf]]:
        return found[: size.above], [mpf(1), *found[size.above :]]

    def errors(found: list[mpf]) -> list[mpf]:
        above, below = (part[::-1] for part in parts(found))
        return [abs(mp.polyval(above, x) / mp.polyval(below, x) - y) / s for x, y, s in zip(xs, ys, scales)]

    emphasis, found = [mpf(1)] * POINTS, [mpf(0)] * count
    for number in range(ROUNDS):
        below = parts(found)[1][::-1]
        weights = [e / (s * mp.polyval(below, x)) ** 2 for e, s, x in zip(emphasis, scales, xs)]
        weighted = [[w * entry for w, entry in zip(weights, column)] for column in columns]
        normal = mp.matrix([[mp.fdot(left, right) for right in columns] for left in weighted])
        sums = mp.matrix([mp.fdot(left, ys) for left in weighted])
        with mp.workdps(300):
            found = list(mp.lu_solve(normal, sums))
        if number > 2:
            emphasis = [e * error for e, error in zip(emphasis, errors(found))]
    for fixed in range(1, count + 1):
        found[fixed - 1] = rounded(found[fixed - 1], bits)
        if fixed < count:
            with mp.workdps(300):
                rest = sums[fixed:, 0] - normal[fixed:, :fixed] * mp.matrix(found[:fixed])
                found[fixed:] = list(mp.lu_solve(normal[fixed:, fixed:], rest))
    assert all(term > 0 for term in parts(found)[1]), "the denominator may have a root: try another size"
    return *parts(found), max(errors(found))


def listed(values: list[mpf]) -> str:
    return "[" + ", ".join(repr(float(value)) for value in values) + "]"


def approximate(name: str, what: str, function: Function, scale: Function | None, single: Size, double: Size) -> None:
    fits = [fit(function, scale or function, *how) for how in [(single, FLOAT_BITS), (double, DOUBLE_BITS)]]
    errors = " and ".join(f"2^{float(mp.log(each[2], 2)):.1f}" for each in fits)
    sides = [f"Polynomial {{ float: &{listed(fits[0][side])}, double: &{listed(fits[1][side])} }}" for side in (0, 1)]
    print(f"\n/// {what}, within {errors}.")
    if single.below == 1:
        print(f"pub const {name}: Polynomial = {sides[0]};")
    else:
        print(f"pub const {name}: Ratio = Ratio({sides[0]}, {sides[1]});")


def polynomial(name: str, what: str, function: Function, scale: Function | None, span: tuple[float, float], *terms: int) -> None:
    approximate(name, what, function, scale, *(Size(*span, count) for count in terms))


def odd_tail(name: str, what: str, function: Function, limit: float, *terms: int, slope: mpf = mpf(1)) -> None:
    """Fits `P` in `function(x) = slope x + x^3 P(x^2)`."""
    whole = lambda z: function(mp.sqrt(z)) / mp.sqrt(z) ** 3
    polynomial(name, f"`P` in `{what} + x^3 P(x^2)`", lambda z: whole(z) - slope / z, whole, (0, limit**2), *terms)


def even_tail(name: str, what: str, function: Function, limit: float, *terms: int) -> None:
    whole = lambda z: function(mp.sqrt(z)) / z
    polynomial(name, f"`P` in `{what} = 1 + x^2 P(x^2)`", lambda z: whole(z) - 1 / z, whole, (0, limit**2), *terms)


def precise(name: str, value: mpf) -> None:
    first = rounded(value, DOUBLE_BITS)
    second = rounded(value - first, DOUBLE_BITS)
    print(f"pub const {name}: Precise = Precise({listed([first, second, value - first - second])});")


def exponentials() -> None:
    # Five terms would keep within the bounds, but most results would then be rounded the wrong way: pow(3, 2) would miss 9.
    for name, base in [("e", mp.e), ("2", mpf(2)), ("10", mpf(10))]:
        reach, whole = float(mp.log(2, base)) * 0.5005, lambda x: base**x / x
        what = f"`P` in `{name}^x = 1 + x P(x)`"
        polynomial(f"POWER_OF_{name.upper()}", what, lambda x: whole(x) - 1 / x, whole, (-reach, reach), 6, 11)
    whole = lambda x: mp.expm1(x) / x**2
    polynomial("EXPM1", "`P` in `e^x - 1 = x + x^2 P(x)`", lambda x: whole(x) - 1 / x, whole, (-0.347, 0.347), 5, 10)
    odd_tail("SINH", "sinh(x) = x", mp.sinh, 0.347, 2, 5)
    even_tail("COSH", "cosh(x)", mp.cosh, 0.347, 3, 5)


def logarithms() -> None:
    span, whole = (-0.293, 0.4143), lambda x: mp.log1p(x) / x**2
    tail = fit(lambda x: whole(x) - 1 / x, whole, Size(*span, 8), FLOAT_BITS)
    print(f"\n/// `P` in `log(1 + x) = x + x^2 P(x)`, for floats, within 2^{float(mp.log(tail[2], 2)):.1f}.")
    print(f"pub const LOG: Polynomial = Polynomial {{ float: &{listed(tail[0])}, double: &[] }};")
    odd_tail("ATANH", "2 atanh(x) = 2 x", lambda x: 2 * mp.atanh(x), 0.1716, 3, 7, slope=mpf(2))
    whole = lambda z: 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) ** 3 / mp.ln2
    what = "`P` in `log2((1 + x) / (1 - x)) = 2 x / log(2) + x^3 P(x^2)`"
    sizes = Size(0, 0.1716**2, 3), Size(0, 0.0223**2, 4)
    approximate("PRECISE_LOG2", what, lambda z: whole(z) - 2 / mp.ln2 / z, whole, *sizes)
    exact = [mp.log(mpf(n if n >= 8 else n + 16) / 16, 2) for n in range(16)]
    heads = [mp.nint(value * 2**40) / 2**40 for value in exact]
    print("\n/// `log2(n / 16)` at `n % 16` for `n` from 8 to 23: to 40 binary places, and the rest.")
    print(f"pub const LOG2_TABLE: [[f64; 16]; 2] = [{listed(heads)}, {listed([a - b for a, b in zip(exact, heads)])}];")
    polynomial("INVERSE_CBRT", "`(1 + x)^(-1/3)`", lambda x: 1 / mp.cbrt(1 + x), None, span, 5, 5)


def angles() -> None:
    odd_tail("SIN", "sin(x) = x", mp.sin, 0.81, 3, 6)
    even_tail("COS", "cos(x)", mp.cos, 0.81, 3, 6)
    odd_tail("SINPI", "sin(pi x) = pi x", mp.sinpi, 0.25, 3, 6, slope=mp.pi)
    even_tail("COSPI", "cos(pi x)", mp.cospi, 0.25, 4, 7)
    rough = lambda z: mp.sinpi(mp.sqrt(z)) / mp.sqrt(z)
    polynomial("NATIVE_SIN", "`P` in `sin(pi x) = x P(x^2)`", rough, None, (0, 0.25), 5, 5)
    odd_tail("ASIN", "asin(x) = x", mp.asin, 0.5, 5, 12)
    odd_tail("ATAN", "atan(x) = x", mp.atan, 1, 8, 19)
    pieces = [two_over_pi_below(mpf(2) ** (24 - 8 * group)) for group in range(16)]
    print("\n/// At `g`, the bits of `2 / pi` below `2^(24 - 8 g)`: two pieces of 29, and the rest.")
    print(f"pub const TWO_OVER_PI: [[f64; 16]; 3] = [{', '.join(listed(list(row)) for row in zip(*pieces))}];")


def two_over_pi_below(top: mpf) -> list[mpf]:
    tails = [mp.fmod(2 / mp.pi, top / 2**shift) for shift in (0, 29, 58)]
    return [tails[0] - tails[1], tails[1] - tails[2], tails[2]]


def special_functions() -> None:
    erf = lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z)
    approximate("ERF", "`R` in `erf(x) = x R(x^2)`", erf, None, Size(0, 3.85**2, 6, 6), Size(0, 5.9**2, 13, 13))
    erfc = lambda x: mp.erfc(x) * mp.exp(x * x)
    approximate("ERFC", "`e^(x^2) erfc(x)`", erfc, None, Size(0, 10.2, 4, 5), Size(0, 27.4, 10, 11))
    gamma = lambda x: mp.gamma(x + 1) * mp.exp(x) / (x + 5) ** (x + 0.5)
    approximate("GAMMA", "`x! e^x / (x + 5)^(x + 1/2)`", gamma, None, Size(0, 46, 5, 5), Size(0, 190, 9, 9))
    lgamma = lambda x: mp.loggamma(x) / (x - 1) / (x - 2)
    approximate("LGAMMA", "`lgamma(x) / (x - 1) / (x - 2)`", lgamma, None, Size(0.5, 8, 5, 5), Size(0.5, 8, 10, 11))
    whole = lambda z: mp.loggamma(1 / mp.sqrt(z)) / mp.sqrt(z)
    stirling = lambda x: (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2) * x
    what = "`P` in the last term of Stirling's series, `P(1 / x^2) / x`"
    polynomial("STIRLING", what, lambda z: stirling(1 / mp.sqrt(z)), whole, (0, 1 / 64), 2, 5)


def main() -> None:
    print("//! Generated by `fit.py`. Errors are those of the whole function, for `float` and for `double`.\n")
    print('#![allow(clippy::approx_constant, reason = "fitted values lie close to the exact ones")]\n')
    print("use super::approximation::{Polynomial, Precise, Ratio};\n")
    for name, value in [("HALF_PI", mp.pi / 2), ("LN_2", mp.ln2), ("LOG2_E", 1 / mp.ln2), ("LOG10_2", mp.log10(2))]:
        precise(name, value)
    for family in [exponentials, logarithms, angles, special_functions]:
        family()


if __name__ == "__main__":
    main()
