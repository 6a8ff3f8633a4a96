"""What the build under test, and the machine that it runs on, can do."""
import functools
import os
import platform
import unittest
from pathlib import Path
from typing import Any, Callable, Iterable, TypeVar

from .paths import RANKSAN

PROCESSORS = {62: "x86_64", 183: "aarch64"}  # by an ELF header's e_machine
Decorated = TypeVar("Decorated", bound=Callable[..., Any])


@functools.cache
def processor() -> str:
    with RANKSAN.open("rb") as file:
        return PROCESSORS[int.from_bytes(file.read(20)[18:], "little")]


@functools.cache
def features() -> set[str]:
    """The processor's name and flags, and those words of docs/testing.md that hold."""
    flags = ["translator", *Path("/proc/cpuinfo").read_text().split()] if processor() == "x86_64" else []
    facts = {"hardware": processor() == platform.machine(), "real-pages": "QEMU_PAGESIZE" not in os.environ}
    return {processor(), *flags, *(name for name, holds in facts.items() if holds)}


def levels() -> list[str]:
    """The options for each level that there is."""
    return ["--level=full", "--level=calls"] if "translator" in features() else ["--level=calls"]


def require(needed: Iterable[str]) -> None:
    if lacking := set(needed) - features():
        raise unittest.SkipTest(f"needs {', '.join(sorted(lacking))}")


def needs(feature: str) -> Callable[[Decorated], Decorated]:
    """For an end-to-end test, or a class of them."""
    return unittest.skipUnless(feature in features(), f"needs {feature}")
