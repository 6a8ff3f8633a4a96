"""Writes each application's input into the folder where it will run. `size` sets how long it runs."""
import random
import re
import shutil
from pathlib import Path
from string import Template

from harness import ROOT, build, run

BENCH = ROOT / "bench"
LAMMPS_EXAMPLES = Path("/usr/share/lammps/examples")
HPCC_EXAMPLE = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
SCALAPACK = Path("/usr/lib/x86_64-linux-gnu/scalapack")


def _edit(source: Path, target: Path, rows: dict[str, object]) -> None:
    """Copies a file whose lines are a value and then a label, with new values for the labels given."""
    text = source.read_text()
    for label, value in rows.items():
        text, found = re.subn(rf"^.*\s{re.escape(label)}\s*$", f"{value} {label}", text, 1, re.MULTILINE)
        assert found, f"{source} has no line for {label}"
    target.write_text(text)


def lammps(example: str, folder: Path, size: int) -> None:
    """One of the examples that come with LAMMPS, with each of its runs `size` steps long."""
    shutil.copytree(LAMMPS_EXAMPLES / example, folder, dirs_exist_ok=True)
    script = (folder / f"in.{example}").read_text()
    (folder / "in").write_text(re.sub(r"^run\s+\d+", f"run {size}", script, flags=re.MULTILINE))


def hpcc(folder: Path, size: int) -> None:
    _edit(HPCC_EXAMPLE, folder / "hpccinf.txt", {"Ns": size, "Ps": 1, "Qs": 2})


def scalapack_lu(folder: Path, size: int) -> None:
    """`size` matrices, at most 20, of about the largest order for which the test program has room."""
    orders = " ".join(str(560 - i) for i in range(size))
    _edit(SCALAPACK / "openmpi-tests/LU.dat", folder / "LU.dat", {
        "number of problems sizes": size, "values of M": orders, "values of N": orders,
        "number of NB's": 4, "values of NB": "8 16 32 64", "number of NRHS's": 1, "values of NRHS": 8,
        "Number of NBRHS's": 1, "values of NBRHS": 8,
        "number of process grids (ordered pairs of P & Q)": 1, "values of P": 1, "values of Q": 2,
        # These routines branch on an unset value, and hang now and then when the ranks' values differ.
        "(T or F) Test Cond. Est. and Iter. Ref. Routines": "F"})


def mumps(folder: Path, size: int) -> None:
    """A seven-point Laplacian on a cube of this side."""
    rows = size**3
    entries = [f"{row + 1} {row + 1} 6.5" for row in range(rows)]
    for stride in (1, size, size * size):
        for row in (row for row in range(rows) if row // stride % size):
            entries += [f"{row + 1} {row + 1 - stride} -1", f"{row + 1 - stride} {row + 1} -1"]
    (folder / "stdin").write_text("\n".join([str(rows), str(len(entries)), *entries, *["1"] * rows, ""]))


def from_template(name: str, folder: Path, size: int) -> None:
    (folder / name).write_text(Template((BENCH / "applications" / name).read_text()).substitute(size=size))


def gromacs(folder: Path, size: int) -> None:
    from_template("gromacs.mdp", folder, size)
    (folder / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                      "[ system ]\nwater\n[ molecules ]\n")
    for command in ("solvate -cs spc216 -box 3 -o conf.gro -p topol.top", "grompp -f gromacs.mdp -maxwarn 1"):
        result = run(["gmx", *command.split()], folder)
        result.require(result.status == 0, f"gmx {command} failed")


def phyml(folder: Path, size: int) -> None:
    """Sixteen related sequences of `size` bases."""
    chance = random.Random(1)
    sequences = [chance.choices("ACGT", k=size)]
    while len(sequences) < 16:
        sequences.append([chance.choice("ACGT") if chance.random() < 0.15 else base
                          for base in chance.choice(sequences)])
    rows = [f"taxon{number} {''.join(bases)}\n" for number, bases in enumerate(sequences)]
    (folder / "sequences").write_text("".join([f"{len(rows)} {size}\n", *rows]))


def plugins(folder: Path, size: int) -> None:
    """Copies, since the loader would know links for one library."""
    library = build(BENCH / "scale/plugin.c", "-O2", "-shared", "-fPIC")
    for number in range(size):
        shutil.copy(library, folder / f"plugin{number}.so")
