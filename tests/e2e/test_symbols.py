"""Stacks name functions, files and lines, however the program was built."""
import shutil
import socket
from pathlib import Path

from harness import EndToEnd, build

PROGRAMS = Path(__file__).parent / "programs"
NAMED = PROGRAMS / "named.cpp"


class Symbols(EndToEnd):
    def frames(self, program: Path, env: dict[str, str] | None = None) -> list[tuple[str, str, int]]:
        result = self.check("--level=calls", program, env=env)
        self.assertEqual(result.kinds, ["invalid-free"], result.stderr)
        return [(frame["function"], frame["file"], frame["line"]) for frame in result.findings[0]["stack"]]

    def require_lines(self, program: Path) -> None:
        frames = self.frames(program)
        self.assertEqual([frame[1:] for frame in frames], [(str(NAMED), line) for line in (7, 14, 18)])
        self.assertIn("release", frames[0][0])
        self.assertIn("operator()", frames[1][0])

    def test_cxx_names(self) -> None:
        for compiler in ("gcc", "clang"):
            program = build(NAMED, "-O2", compiler=compiler)
            self.require_lines(program)
            self.assertEqual(self.frames(program)[0][0], "mesh::Owner<double>::release()")

    def test_forms_of_debug_information(self) -> None:
        for flags in (["-gdwarf-4", "-no-pie"], ["-gz"], ["-Wl,--compress-debug-sections=zstd"],
                      ["-O2", "-flto"], ["-gsplit-dwarf"], ["-g1"]):
            with self.subTest(flags):
                self.assertEqual(self.command("g++", "-g", *flags, NAMED, "-o", "program").status, 0)
                self.require_lines(self.folder / "program")

    def split_build(self, compiler: str, *flags: str) -> None:
        """The faulty unit lies between two others, so that none of its contributions to a package is the first."""
        self.write("broadcast.c", "#include <mpi.h>\n"
                   "void broadcast(void) { double loads[3] = {0};\n"
                   "MPI_Bcast(loads, 4, MPI_DOUBLE, 0, MPI_COMM_WORLD); }\n")
        self.write("main.c", "#include <mpi.h>\nvoid broadcast(void);\n"
                   "int main(void) { MPI_Init(0, 0); broadcast(); return MPI_Finalize(); }\n")
        self.write("other.c", "long other(long value) { return value + 1; }\n")
        for words in ("-c main.c broadcast.c other.c".split(), "main.o broadcast.o other.o -o program".split()):
            built = self.command("mpicc.mpich", f"-cc={compiler}", "-w", "-g", "-gsplit-dwarf", *flags, *words)
            self.assertEqual(built.status, 0, built.stderr)

    def remove_split_files(self) -> None:
        for path in self.folder.glob("*.dwo"):
            path.unlink()

    def test_packaged_debug_information(self) -> None:
        for compiler, packager, *flags in (("gcc", "dwp", "-gdwarf-4"), ("clang", "llvm-dwp", "-gdwarf-5", "-O1")):
            self.split_build(compiler, *flags)
            self.assertEqual(self.command(packager, "-e", "program", "-o", "program.dwp").status, 0)
            self.remove_split_files()
            result = self.check("--level=calls", "./program")
            self.assertEqual((result.kinds, result.report["complete"]), (["mpi-buffer"], True), result.stderr)
            self.assertIn("loads", result.findings[0]["message"])

    def test_debug_information_that_cannot_be_read(self) -> None:
        self.split_build("gcc")
        self.remove_split_files()
        self.write("noise", "neither DWARF nor empty")
        self.command("objcopy", "--update-section=.debug_info=noise", "program", "damaged")
        self.command("objcopy", "--update-section=.debug_info=noise", build(NAMED), "serial")
        for program, phrase, complete in (("./program", ".dwo", False), ("./damaged", "is damaged", False),
                                          ("./serial", "is damaged", True)):
            result = self.check("--level=calls", program)
            self.assertEqual((result.stderr.count("cannot read the debug information"), result.report["complete"]),
                             (1, complete), result.stderr)
            self.assertIn(phrase, result.stderr)

    def test_relative_source_path_becomes_absolute(self) -> None:
        source = self.write("src/named.cpp", NAMED.read_text())
        (self.folder / "out").mkdir()
        self.command("sh", "-c", "cd out && clang++ -g ../src/named.cpp -o program")
        self.assertEqual({frame[1] for frame in self.frames(self.folder / "out/program")}, {str(source.resolve())})

    def test_fortran_names(self) -> None:
        source = PROGRAMS / "named.f90"
        self.assertEqual(self.frames(build(source)),
                         [("store::release", str(source), 6), ("finish", str(source), 19),
                          ("simulate", str(source), 16)])

    def test_separate_debug_file(self) -> None:
        program = Path(shutil.copy(build(NAMED), self.folder))
        self.command("objcopy", "--only-keep-debug", program, "named.debug")
        self.command("objcopy", "--strip-all", "--add-gnu-debuglink=named.debug", program)
        self.require_lines(program)

        # That of another build is not believed, and no server is asked for the right one.
        self.command("objcopy", "--only-keep-debug", build(NAMED, "-O2"), "named.debug")
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            frames = self.frames(program, {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}"})
            self.assertRaises(BlockingIOError, server.accept)
        self.assertEqual(set(frames), {(None, None, None)})
