"""The MPI layer as a whole: its rows, its datatype trees, and how it is found."""
import os
import re
import shutil
from pathlib import Path

from harness import BUILD, CASES, MPIS, ROOT, EndToEnd, build, launcher

PROGRAMS = Path(__file__).parent / "programs"
LEAKS_A_GROUP = CASES / "stories/handles_leaked.c"


def generated(mpi: str) -> Path:
    return next((BUILD / "src/mpi").glob(f"{mpi}*/generated"))


class Layer(EndToEnd):
    def exported(self, library: str | Path) -> set[str]:
        listing = self.command("nm", "-D", "--defined-only", library).stdout
        # Names in capitals are Fortran's, and constants.
        return set(re.findall(r" [TWi] P(MPIX?_[A-Z]\w*[a-z]\w*)$", listing, re.MULTILINE))

    def test_every_exported_function_has_a_row_and_a_stub(self) -> None:
        stubs = self.exported(BUILD / "lib/ranksan/libranksan.so")
        for mpi in MPIS:
            linked = self.command("ldd", build(LEAKS_A_GROUP, mpi=mpi)).stdout
            functions = self.exported(re.findall(r"libmpi(?:ch)?\.so\S* => (\S+)", linked)[0])
            rows = set(re.findall(r"\[ID_(\w+)\] =", (generated(mpi) / "contracts.c").read_text()))
            self.assertGreater(len(functions), 400)
            self.assertEqual(functions - rows, set(), mpi)
            self.assertEqual(functions - stubs, set(), mpi)

    def test_a_row_that_contradicts_the_prototype_is_refused(self) -> None:
        header = self.write("mpi.i", "int PMPI_Comm_rank(MPI_Comm comm, int *rank);")
        for row, complaint in (("COMM(comm)", "takes 2"), ("WIN(win), OUT(rank)", "does not fit the type MPI_Comm"),
                               ("COMM(comm), OTU(rank)", "OTU is no role")):
            rows = self.write("rows.def", f"\nCALL(MPI_Comm_rank, {row})\n")
            result = self.command(BUILD / "lib/ranksan/layer-kit/generator", "layer", header, self.folder, rows)
            self.assertEqual(result.status, 1)
            self.assertRegex(result.stderr, f"rows.def:2: .*{complaint}")

    def test_datatype_trees_agree_with_the_library(self) -> None:
        for mpi in MPIS:
            sources = [PROGRAMS / "datatype_trees.c",
                       *(path for path in (ROOT / "src/mpi/datatypes").glob("*.c") if path.name != "handles.c")]
            flags = ["-D_GNU_SOURCE", f"-I{ROOT}/src", f"-I{ROOT}/src/base/arch/{os.uname().machine}",
                     f"-I{generated(mpi).parent}"]
            built = self.command(f"mpicc.{mpi}", *flags, *sources)
            self.assertEqual(built.status, 0, built.stderr)
            result = self.command(*launcher(mpi, 1), "./a.out")
            self.assertEqual(result.status, 0, f"{mpi}: {result.stderr}")

    def test_a_profiling_library_still_sees_calls_and_they_are_checked(self) -> None:
        tool = build(PROGRAMS / "profiling_layer.c", "-shared", "-fPIC", mpi="mpich")
        result = self.check("-n", "1", build(LEAKS_A_GROUP, str(tool), mpi="mpich"))
        self.assertEqual(result.stdout.count("the tool saw MPI_Comm_group"), 3)
        self.assertEqual(result.kinds, ["mpi-handle-leak"])
        self.assertIn("handles_leaked.c:8", result.stderr)

    def test_a_serial_stand_in_for_mpi_is_called(self) -> None:
        stand_in = build(PROGRAMS / "serial_mpi.c", "-DSTAND_IN", "-shared", "-fPIC")
        self.check(build(PROGRAMS / "serial_mpi.c", str(stand_in))).require_clean()

    def test_an_mpi_with_no_layer_names_the_command_that_adds_one(self) -> None:
        shutil.copytree(BUILD / "bin", self.folder / "bin")
        shutil.copytree(BUILD / "lib", self.folder / "lib")
        layer = next(self.folder.glob("lib/ranksan/*-mpi-mpich*.so"))
        layer.rename(layer.with_name("libranksan-mpi-mpich1.so"))
        result = self.command(self.folder / "bin/ranksan", build(LEAKS_A_GROUP, mpi="mpich"),
                              env={"XDG_DATA_HOME": str(self.folder), "CC": "false"})
        self.assertEqual(result.status, 125)
        self.assertIn("ranksan-add-mpi", result.stderr)
