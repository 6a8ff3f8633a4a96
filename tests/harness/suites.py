"""Turns each file under tests/ into the tests that it stands for."""
import importlib
import re
import shlex
import tempfile
import unittest
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

from .cases import Case
from .jobs import check, run
from .machine import require
from .paths import BUILD, ROOT
from .programs import WRAPPERS, build

EXIT_SKIPPED = 77


@dataclass
class Choices:
    """What the command line asks of cases and differential programs."""
    mpis: list[str] = field(default_factory=list)
    compilers: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)


@dataclass
class Test:
    name: str
    body: Callable[[], str]  # returns what is worth showing; raises AssertionError or SkipTest


def tests_in(path: Path, choices: Choices) -> Iterator[Test]:
    name = str(path.relative_to(ROOT) if path.is_relative_to(ROOT) else path)
    if path.parent == ROOT / "tests/unit":
        if path.name.endswith("_test.c"):
            yield Test(name, partial(_run_unit, path))
    elif path.is_relative_to(ROOT / "tests/e2e"):
        if path.match("e2e/test_*.py"):
            for test in _flatten(unittest.defaultTestLoader.loadTestsFromModule(
                    importlib.import_module(f"e2e.{path.stem}"))):
                yield Test(f"{name} {test.id().split('.', 2)[2]}", partial(_run_end_to_end, test.id()))
    elif path.suffix not in WRAPPERS or path.is_relative_to(ROOT / "tests/generated"):
        return
    elif path.is_relative_to(ROOT / "tests/differential"):
        for variant in ["", *_declared(path, "env")]:
            yield Test(f"{name} {variant}".strip(), partial(_run_differential, path, variant, choices.options))
    else:
        case = Case(path)
        for mpi in (mpi for mpi in case.mpis if not mpi or mpi in (choices.mpis or [mpi])):
            for compiler in choices.compilers or case.compilers:
                label = " ".join(filter(None, [name, mpi, compiler if compiler != "gcc" else None]))
                yield Test(label, partial(_run_case, case, mpi, compiler, choices.options))


def _declared(path: Path, key: str) -> list[str]:
    return re.findall(rf"^(?://|!) {key}: (.*)$", path.read_text(), re.MULTILINE)


def _flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def _run_unit(path: Path) -> str:
    require(_declared(path, "processor") + _declared(path, "needs"))
    program = BUILD / "tests" / path.stem
    assert program.exists(), f"{program} is not built; build the target unit-tests"
    with tempfile.TemporaryDirectory() as folder:
        result = run([program], Path(folder))
    if result.status == EXIT_SKIPPED:
        raise unittest.SkipTest(result.stderr.strip())
    result.require(result.status == 0, f"exit status {result.status}\n{result.stdout}")
    return result.stdout + result.stderr


def _run_end_to_end(name: str) -> str:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(name).run(result)
    assert result.wasSuccessful(), "\n".join(f"{test}\n{trace}" for test, trace in result.errors + result.failures)
    if result.skipped:
        raise unittest.SkipTest(result.skipped[0][1])
    return ""


def _run_differential(path: Path, variant: str, options: list[str]) -> str:
    require(["translator"])
    program = build(path, *shlex.split(" ".join(_declared(path, "flags"))))
    env = {name: value for name, _, value in (word.partition("=") for word in shlex.split(variant))}
    options = [*shlex.split(" ".join(_declared(path, "options"))), *options]
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        native = run([program], Path(first), env)
        if native.status == EXIT_SKIPPED:
            raise unittest.SkipTest(native.stderr.strip())
        checked = check([*options, program], Path(second), env)
    checked.require_no_finding()
    checked.require(checked.status == native.status, f"exit status {checked.status}, natively {native.status}")
    for ours, theirs in zip(checked.stdout.splitlines(), native.stdout.splitlines()):
        checked.require(ours == theirs, f"the output differs\nchecked: {ours}\nnative:  {theirs}")
    checked.require(checked.stdout == native.stdout, "the outputs differ in length")
    return checked.stdout + checked.stderr


def _run_case(case: Case, mpi: str | None, compiler: str, options: list[str]) -> str:
    require(case.needs)
    program = build(case.path, *case.flags, mpi=mpi, compiler=compiler)
    ranks = ["-n", str(case.ranks)] if mpi else []
    with tempfile.TemporaryDirectory() as folder:
        result = check([*case.options, *options, *ranks, program], Path(folder))
    case.judge(result)
    return result.stdout + result.stderr
