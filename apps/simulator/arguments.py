"""Checks on the arguments of the simulator's commands."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise ArgumentTypeError(f"{text} is not from {least:,} to {most:,}")
        return int(text)

    return number


def time_zone_name(text: str) -> str:
    try:
        return ZoneInfo(text).key
    except (ZoneInfoNotFoundError, OSError):
        raise ArgumentTypeError(f"{text!r} is not a time zone, such as Europe/London") from None
