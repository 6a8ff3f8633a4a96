"""The workloads. Each is sized to take about a second natively on a current x86-64 core."""
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Callable

from harness import MPIS

from . import inputs
from .inputs import BENCH

PYTHON = Path("/usr/bin/python3")
SERIAL = {"OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Workload:
    name: str
    program: Path  # a source file under bench/, or an installed program
    size: int
    arguments: str = "{size}"
    flags: str = "-O2"
    ranks: int = 0  # 0 for a program without MPI
    mpi: str = "openmpi"
    env: dict[str, str] = field(default_factory=dict)
    prepare: Callable[[Path, int], None] | None = None
    answer: str = r"^ *result.*"  # matches the part of the output that every tool must reproduce
    compiler: str = "gcc"
    output: str = ""  # the file that holds it, if not standard output
    rounds: int = 1  # the median counts

    @property
    def has_source(self) -> bool:
        return self.program.is_relative_to(BENCH)


def _kernel(name: str, source: str, size: int, flags: str) -> Workload:
    return Workload(name, BENCH / "kernels" / source, size, flags=flags)


def _lammps(example: str, steps: int, ranks: int) -> Workload:
    return Workload(f"lammps-{example}", Path("/usr/bin/lmp"), steps, "-in in -log none", ranks=ranks,
                    prepare=partial(inputs.lammps, example), env=SERIAL,
                    answer=r"^ +\d+(?: +[-+.e\d]+){3,} *$|^TotEng.*")


def _corner(name: str, source: str, size: int, flags: str = "-O2") -> Workload:
    return Workload(name, BENCH / "corners" / source, size, flags=flags)


def _from_template(program: str, template: str, size: int, arguments: str, answer: str, output: str = "") -> Workload:
    return Workload(Path(template).stem, Path(program), size, arguments.format(template), ranks=2, answer=answer,
                    prepare=partial(inputs.from_template, template), output=output, env=SERIAL)


def _growth(kind: str, rounds: int, prepare: Callable[[Path, int], None] | None = None) -> list[Workload]:
    return [Workload(f"{kind}{suffix}", BENCH / "scale/growth.c", size, f"{kind} {{size}}", ranks=1, mpi="mpich",
                     prepare=prepare) for suffix, size in (("-short", rounds // 10), ("", rounds))]


def _pattern(name: str, rounds: int, suffix: str = "", extra: str = "") -> list[Workload]:
    return [Workload(f"{name}{suffix}-{mpi}", BENCH / "mpi/patterns.c", rounds, f"{name} {{size}} {extra}",
                     ranks=2, mpi=mpi, rounds=3) for mpi in MPIS]


# Memcheck cannot run AVX-512, so vector code is built for AVX2.
KERNELS = [
    _kernel("stencil", "stencil.c", 3200, "-O3 -march=x86-64-v3"),
    _kernel("sparse", "sparse.c", 40, "-O2"),
    _kernel("allocation", "allocation.cpp", 36, "-O2 -std=c++17"),
    _kernel("templates", "templates.cpp", 340, "-O0 -std=c++17"),
    _kernel("formatting", "formatting.cpp", 1100000, "-O2 -std=c++17"),
    _kernel("fortran-O0", "shallow_water.f90", 1000, "-O0"),
    _kernel("temporaries", "temporaries.f90", 6000, "-O2"),
    replace(_kernel("openmp", "nbody.c", 160, "-O2 -fopenmp"), env={"OMP_NUM_THREADS": "2"}),
    _kernel("non-pie", "lattice.c", 1600, "-O2 -fno-pie -no-pie"),
    _kernel("fftw", "spectral.c", 4000, "-O2 -lfftw3"),
    replace(_kernel("messages", "messages.c", 800000, "-O2"), ranks=2),
]

CORNERS = [
    _corner("frame-100-KB", "large_frame.f90", 20000000, "-O2 -fno-inline -cpp -DLONGEST=4200"),
    _corner("frame-4-MB", "large_frame.f90", 20000000, "-O2 -fno-inline -cpp -DLONGEST=170000"),
    _corner("internal-io", "internal_io.f90", 200000),
    _corner("allocatables", "allocatables.f90", 5000),
    _corner("internal-procedures", "internal_procedures.f90", 2000000, "-O2 -fno-inline -Wl,-z,execstack"),
    _corner("padded-structs", "padded.cpp", 8),
    Workload("small-objects", PYTHON, 60000, f"{BENCH}/corners/small_objects.py {{size}}", ranks=2),
]

# Archer needs clang and LLVM's OpenMP library, so every tool gets those.
THREADS = [Workload(kind, BENCH / "kernels/threaded.c", rounds, f"{kind} {{size}}", "-O2 -fopenmp", compiler="clang",
                    env={"OMP_NUM_THREADS": "2"})
           for kind, rounds in {"dense": 150, "grid": 600, "irregular": 60, "atomics": 80, "locks": 40}.items()]

APPLICATIONS = [
    _lammps("melt", 1500, ranks=2),
    _lammps("crack", 2800, ranks=1),
    _lammps("peptide", 100, ranks=1),
    _lammps("pour", 9000, ranks=1),
    Workload("hpcc", Path("/usr/bin/hpcc"), 1500, "", ranks=2, prepare=inputs.hpcc, output="hpccoutf.txt",
             answer=r"^(?:Success|HPL_(?:Rnorm|Xnorm)I|PTRANS_residual|MPIFFT_maxErr|MPIRandomAccess_Errors)=.*"),
    Workload("scalapack", inputs.SCALAPACK / "openmpi-tests/xdlu", 10, "", ranks=2, prepare=inputs.scalapack_lu,
             answer=r"[1-9]\d* tests completed and \w+"),
    Workload("mumps", Path("/usr/lib/mumps/dsimpletest"), 30, "", ranks=2, prepare=inputs.mumps,
             answer=r"Solution is +\S{10}"),
    Workload("mpi4py", PYTHON, 80, f"{BENCH}/applications/kmeans.py {{size}}", ranks=2),
    replace(_from_template("/usr/bin/nwchem.openmpi", "nwchem.nw", 50, "{}", r"Total DFT energy = +\S{12}"),
            env={**SERIAL, "NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/"}),
    _from_template("/usr/bin/pw.x", "espresso.in", 6, "-in {}", r"^!.*"),
    _from_template("/usr/bin/abinit", "abinit.abi", 6, "{}", r"^ +etotal +\S{10}", "abinit.abo"),
    _from_template("/usr/bin/elk-lapw", "elk.in", 4, "", r"^ *-\S{10}", "TOTENERGY.OUT"),
    _from_template("/usr/bin/meep", "meep.ctl", 100, "{}", r"^result.*"),
    Workload("gromacs", Path("/usr/bin/gmx_mpi"), 600, "mdrun -reprod -ntomp 1", ranks=2, prepare=inputs.gromacs,
             env=SERIAL, output="confout.gro", answer=r"^ +1SOL.*"),
    Workload("phyml", Path("/usr/bin/phyml-mpi"), 400, "-i sequences -b 2 --r_seed 1 --no_memory_check", ranks=2,
             prepare=inputs.phyml, output="sequences_phyml_stats.txt", answer=r"Log-likelihood.*"),
    Workload("gpaw", PYTHON, 6, f"{BENCH}/applications/gpaw_silicon.py {{size}}", ranks=2, env=SERIAL),
]

# These time their own loops. The short runs show whether memory grows with the length of a run.
COMMUNICATION = [
    *_pattern("ping-pong", 500000),
    *_pattern("ping-pong", 50000, "-short"),
    *_pattern("allreduce", 500000),
    *_pattern("large-messages", 2000),
    *_pattern("large-exchange", 2000),
    *_pattern("subarray-halo", 40000),
    *_pattern("few-requests", 2000000),
    *_pattern("few-requests", 2000000, "-crowded", "crowded"),
    *_pattern("many-requests", 2000000),
    *_pattern("polling", 10000000),
    *_pattern("fence-halo", 200000),
    *_pattern("fence-halo", 20000, "-short"),
    *_pattern("lock-counter", 1000000),
    *_pattern("lock-counter", 100000, "-short"),
]

# The checker's own messages go through the library here, as they do between nodes. The program's stay in shared memory.
# On MPICH the time of many-requests then grows with the square of the live requests, so it gets only one batch.
BETWEEN_NODES = [replace(workload, name=f"relayed-{workload.name}", env={"RANKSAN_DEBUG": "relay"}, rounds=1,
                         size=100000 if workload.name == "many-requests-mpich" else workload.size)
                 for workload in COMMUNICATION if "-short" not in workload.name and "-crowded" not in workload.name]

SCALE = [
    *(Workload(f"start-up-{mpi}", BENCH / "scale/hello.c", 0, "", ranks=2, mpi=mpi) for mpi in MPIS),
    *(Workload(f"ranks-{ranks}", BENCH / "scale/hello.c", 0, "", ranks=ranks) for ranks in (16, 64)),
    Workload("4-GB-heap", BENCH / "scale/heap.c", 64, f"{{size}} {64 << 20} {64 << 20}"),
    Workload("4-GB-untouched", BENCH / "scale/heap.c", 64, f"{{size}} {64 << 20} 32"),
    Workload("10M-blocks", BENCH / "scale/heap.c", 10_000_000, "{size} 32 32"),
]

# At ten times the length, a loop must be no slower beside its native run.
GROWTH = [
    *_growth("realloc", 2000000),
    *_growth("dlopen", 2000, inputs.plugins),
    *_growth("dlclose", 10000, lambda folder, _: inputs.plugins(folder, 1)),
    *_growth("patch-protected", 100000),
    *_growth("patch-writable", 1000000),
]

GROUPS = {"kernels": KERNELS, "corners": CORNERS, "threads": THREADS,
          "applications": APPLICATIONS, "communication": COMMUNICATION,
          "between-nodes": BETWEEN_NODES, "scale": SCALE, "growth": GROWTH}
# The other tools that ranksan is set beside.
RIVALS = {"kernels": ("memcheck", "asan"), "applications": ("memcheck", "asan"), "threads": ("archer",)}
