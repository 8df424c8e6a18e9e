"""Measurements within the server's sentences, written as the page's `format.ts` writes them."""

import math


def figure(value: float) -> str:
    if not math.isfinite(value):
        return "not finite"
    size = abs(value)
    if size and not 1e-3 <= size < 1e5:
        digits, power = f"{value:.1e}".split("e")
        text = f"{digits}e{int(power):+}"
    elif size >= 100:
        text = f"{value:,.0f}"
    else:
        text = f"{value:.{4 if 0 < size < 1e-2 else 3}f}"
    return text.replace("-", "−")


def percent(share: float) -> str:
    return f"{share:,.1%}" if math.isfinite(share) else "not finite"


def count(value: float) -> str:
    return f"{value:,.0f}"
