"""Builds test programs, and keeps them in the build tree until their source or its headers change."""
import hashlib
import os
import re
import tempfile
from pathlib import Path
from typing import Sequence

from .jobs import run
from .paths import BUILD

MPIS = ("openmpi", "mpich")
WRAPPERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90", ".f": "mpif90"}
QUOTED_INCLUDE = re.compile(rb'^#include "([^"]+)"', re.MULTILINE)
COMPILERS = {
    "gcc": {".c": "gcc", ".cpp": "g++", ".f90": "gfortran", ".f": "gfortran"},
    "clang": {".c": "clang", ".cpp": "clang++", ".f90": "gfortran", ".f": "gfortran"},
}


def launcher(mpi: str, ranks: int) -> list[str]:
    """The command that starts a job without ranksan's help."""
    return [f"mpiexec.{mpi}", *(["--oversubscribe"] if mpi == "openmpi" else []), "-n", str(ranks)]


def build(source: Path, *flags: str, mpi: str | None = None, compiler: str = "gcc") -> Path:
    """Compiles with -g, against `mpi` if one is named, and returns the program. `flags` may name more C files."""
    names = COMPILERS[compiler]
    driver = f"{WRAPPERS[source.suffix]}.{mpi}" if mpi else names[source.suffix]
    command = [driver, "-g", str(source), *flags, "-lm"]
    program = BUILD / "tests/programs" / _fingerprint(source, [compiler, *command]) / source.stem
    if program.exists():
        return program
    program.parent.mkdir(parents=True, exist_ok=True)
    choice = {f"{family}_{role}": names[suffix]
              for family in ("OMPI", "MPICH") for role, suffix in (("CC", ".c"), ("CXX", ".cpp"))}
    # Built aside and then moved, since another worker may be building the same program.
    with tempfile.TemporaryDirectory(dir=program.parent) as work:
        result = run([*command, "-o", "program"], cwd=Path(work), env=choice)
        result.require(result.status == 0, f"{driver} failed")
        Path(work, "program").replace(program)
    return program


def _fingerprint(source: Path, command: Sequence[str]) -> str:
    digest = hashlib.sha256(repr(command).encode())
    further_sources = [Path(word) for word in command if word.endswith(".c") and word != str(source)]
    files = [source.resolve(), *further_sources, *sorted(source.resolve().parent.glob("*.h"))]
    for file in files:  # which grows by the headers that each names by a relative path
        text = file.read_bytes()
        digest.update(text)
        for name in QUOTED_INCLUDE.findall(text):
            header = (file.parent / os.fsdecode(name)).resolve()
            if header.is_file() and header not in files:
                files.append(header)
    return digest.hexdigest()[:16]
