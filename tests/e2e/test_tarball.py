"""The tarball of `make package`, unpacked and run by a user without root, on other C libraries and MPIs."""
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import BUILD, CASES, ROOT, EndToEnd, large, needs, run
from harness.cases import Case
from harness.jobs import Word, check

PORTABLE = Path(os.environ.get("RANKSAN_PORTABLE", BUILD / "portable"))
NEWER_CALLS = sorted((ROOT / "tests/e2e/programs/mpi-4.1").glob("*.c"))
SAMPLE = [*sorted(CASES.glob("stories/*.c")), CASES / "mpi-calls/buffers_out_of_bounds.c",
          CASES / "mpi-errors/ring_hidden_by_buffering.c"]
AS_USER: list[Word] = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []


@large
@unittest.skipUnless(shutil.which("micromamba"), "needs micromamba")
@needs("x86_64")
class Tarball(EndToEnd):
    def succeed(self, *words: Word, env: dict[str, str] | None = None) -> str:
        result = run(words, self.folder, env, timeout=1800)
        result.require(result.status == 0, f"{words[0]} failed\n{result.stdout}")
        return result.stdout

    def conda(self, package: str) -> Path:
        """Where a user without root can read it."""
        prefix = self.folder / package.replace("=", "-")
        self.succeed("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", package)
        return prefix

    def unpack(self) -> Path:
        self.succeed(ROOT / "scripts/portable-build", PORTABLE)
        env = {"RANKSAN_PORTABLE": str(PORTABLE)}
        tarball = self.succeed(ROOT / "scripts/package", self.folder, env=env).split()[0]
        self.succeed("tar", "-xf", tarball)
        self.folder.chmod(0o777)
        return Path(tarball.removesuffix(".tar.gz"))

    def require_portable(self, prefix: Path) -> None:
        binaries = [file for file in prefix.rglob("*") if file.is_file() and file.read_bytes()[:4] == b"\x7fELF"]
        headers = self.succeed("objdump", "-p", *binaries)
        self.assertLessEqual(max(int(minor) for minor in re.findall(r"\bGLIBC_2\.(\d+)", headers)), 28)
        self.assertEqual([path for paths in re.findall(r"PATH +(.*)", headers) for path in paths.split(":")
                          if not path.startswith("$ORIGIN")], [])

    def run_cases(self, prefix: Path, cases: list[Path], *flags: Word, glibc: Path | None = None,
                  env: dict[str, str] | None = None) -> None:
        """`glibc` is the folder of another C library, which must be no older than the one that they are built for."""
        compiler: list[Word] = ["gcc"]
        if glibc:
            compiler = [PORTABLE / "toolchain/bin/x86_64-conda-linux-gnu-gcc", "-Wl,--disable-new-dtags",
                        f"-Wl,--dynamic-linker={glibc}/ld-linux-x86-64.so.2,-rpath,{glibc}"]
        for case in map(Case, cases):
            with self.subTest(case=case.path.name, flags=flags, glibc=glibc):
                self.succeed(*compiler, "-g", case.path, *case.flags, *flags, "-o", "program")
                case.judge(check(["-n", str(case.ranks), "./program"], self.folder,
                                 {"HOME": str(self.folder), **(env or {})}, tool=[*AS_USER, prefix / "bin/ranksan"]))
        self.assertFalse((self.folder / ".local").exists(), "a layer had to be built")

    def test_c_libraries_and_mpis(self) -> None:
        def flags_for(mpi: Path, library: str = "mpi", headers: Path | None = None) -> list[Word]:
            return [f"-I{headers or mpi}/include", f"-L{mpi}/lib", f"-Wl,-rpath,{mpi}/lib", f"-l{library}"]

        prefix = self.unpack()
        self.require_portable(prefix)
        for debians in ("mpicc.openmpi", "mpicc.mpich"):
            self.run_cases(prefix, SAMPLE, *self.succeed(debians, "-show").split()[1:])
        el8, el9 = (next(self.conda(f"sysroot_linux-64={version}").glob("*/sysroot/lib64"))
                    for version in ("2.28", "2.34"))
        mpich, intel = self.conda("mpich=5"), self.conda("impi_rt")
        self.run_cases(prefix, SAMPLE + NEWER_CALLS, *flags_for(mpich), glibc=el8)
        self.run_cases(prefix, SAMPLE + NEWER_CALLS, "-DMPI_ABI", *flags_for(mpich, "mpi_abi"), glibc=el9)
        self.run_cases(prefix, SAMPLE, *flags_for(self.conda("openmpi=5")), glibc=el8)
        # Intel's own headers are not on offer, and MPICH's have the same ABI.
        self.run_cases(prefix, SAMPLE, *flags_for(intel, headers=PORTABLE / "mpich3"),
                       env={"I_MPI_ROOT": str(intel), "FI_PROVIDER_PATH": f"{intel}/lib", "I_MPI_FABRICS": "shm"})
