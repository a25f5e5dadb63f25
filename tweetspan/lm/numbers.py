"""Human Numbers: the lesson's data set, which is generated."""

_SMALL = (  # noqa: SIM905
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
).split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def lines() -> list[str]:
    return [" ".join(spell(number)) for number in range(1, 10_000) if number != 8000]


def tokens() -> list[str]:
    return " . ".join(lines()).split()


def spell(number: int) -> list[str]:
    for size, name in (1000, "thousand"), (100, "hundred"):
        if number >= size:
            return [*spell(number // size), name, *spell(number % size)]
    if number >= 20:
        return [_TENS[number // 10 - 2], *spell(number % 10)]
    return [_SMALL[number - 1]] if number else []
