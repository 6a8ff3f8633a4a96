"""What cannot be checked gets one line and status 125, before anything runs."""
import os
import shutil
from pathlib import Path

from harness import EndToEnd, build, needs
from harness.jobs import Word

from .scenarios import PROGRAMS, lone


class Refusals(EndToEnd):
    def refused(self, phrase: str, *arguments: Word) -> None:
        result = self.ranksan(*arguments, "has-run")
        self.assertEqual((result.status, result.stdout, result.stderr.count("\n")), (125, "", 1), result.stderr)
        self.assertIn(phrase, result.stderr)

    def executable(self, name: str, content: str | bytes) -> Path:
        path = self.write(name, content)
        path.chmod(0o755)
        return path

    def patched(self, offset: int, value: bytes) -> Path:
        image = lone().read_bytes()
        return self.executable("patched", image[:offset] + value + image[offset + len(value):])

    def test_files_that_do_not_run(self) -> None:
        self.write("text", "")
        shutil.copy(lone(), self.folder / "here")
        self.refused("command not found", "no-such-program")
        self.refused("No such file", "-n", "2", "./missing")
        self.refused("No such file", "mpiexec.mpich", "-n", "1", lone(), ":", "-n", "1", "./missing")
        self.refused("did you mean ./here", "here")
        self.refused("not executable", "./text")
        self.refused("Is a directory", self.folder)
        self.refused("neither an ELF executable nor a script", self.executable("empty", ""))
        self.refused("/no/shell", self.executable("script", "#!/no/shell\n"))
        self.refused("Windows line ends", self.executable("script", "#!/bin/sh\r\n"))
        self.refused("\\x1b[2J", "./\x1b[2J")

    def test_programs_that_cannot_be_checked(self) -> None:
        static = build(PROGRAMS / "lone.c", "-w", "-static")
        self.refused("statically linked", static)
        self.refused("statically linked", self.executable("script", f"#!{static}\n"))
        self.refused("32-bit", self.patched(4, b"\1"))
        self.refused("another processor", self.patched(18, b"\x15\0"))
        self.refused("sanitizer", build(PROGRAMS / "lone.c", "-w", "-fsanitize=address"))
        if os.geteuid() == 0:
            privileged = self.patched(0, b"")
            os.chown(privileged, 1, 1)
            privileged.chmod(0o4755)
            self.refused("set-user-ID", privileged)

    def test_mpis_that_cannot_be_checked(self) -> None:
        self.write("mpi.c", "int PMPI_Init(void) { return 0; }")
        self.write("main.c", "int PMPI_Init(void); int main(void) { return PMPI_Init(); }")
        self.command("gcc", "main.c", "mpi.c", "-o", "inside")
        self.refused("MPI linked in statically", "./inside")
        self.command("gcc", "-shared", "-fPIC", "mpi.c", "-o", "libmpi.so.99")
        self.command("gcc", "main.c", "-L.", "-l:libmpi.so.99", "-Wl,-rpath,$ORIGIN", "-o", "other")
        self.refused("older than MPI 3", "-n", "2", "./other")

    def test_options(self) -> None:
        self.refused("unknown option '--fast'", "--fast", lone())
        self.refused("cannot write", "--json=no/folder.json", "-n", "2", lone())
        self.refused("Is a directory", "--html=.", lone())
        self.refused("cannot write", "--log-file=no/log.%p", "-n", "2", lone())
        self.refused("descriptor 9", "--log-fd=9", lone())
        self.refused("missing.supp", "--suppressions=missing.supp", lone())
        self.refused("cannot make a private run directory", "--run-dir=missing", lone())
        self.refused("cannot find the launcher", "--launcher=no-such-launcher", "-n", "2", lone())
        self.refused("leave out", "-n", "2", "mpiexec.mpich", lone())
        self.refused("in that file", "mpiexec.mpich", "-configfile")

    @needs("aarch64")
    def test_a_level_that_the_processor_lacks(self) -> None:
        self.refused("--level=full is not available on AArch64", "--level=full", lone())

    def test_reports_that_would_destroy_a_file(self) -> None:
        shutil.copy(lone(), self.folder / "app")
        os.link(self.folder / "app", self.folder / "hard")
        (self.folder / "later").symlink_to("a")
        inputs = {"app": lone().read_bytes(), "known.supp": b"# none\n", "job.py": b"print()\n", "app.F90": b"end\n"}
        for name in ("known.supp", "job.py", "app.F90"):
            self.write(name, inputs[name])
        self.refused("which is the program", "--json=app", "./app")
        self.refused("which is the program", "--log-file=hard", "-n", "2", "./app")
        self.refused("a program, script or library", "--html=app", "sh", "-c", "./app")
        self.refused("named in the command", "--sarif=job.py", "python3", "job.py")
        self.refused("a source file", "--json=app.F90", "./app")
        self.refused("a suppression file", "--xml-file=known.supp", "--suppressions=./known.supp", "./app")
        self.refused("--json and --html name the same file", "--json=a", "--html=./a", "./app")
        self.refused("--json and --log-file name the same file", "--json=later", "--log-file=a", "./app")
        self.assertEqual({name: (self.folder / name).read_bytes() for name in inputs}, inputs)
        self.assertEqual(self.ranksan("--json=/dev/null", "--html=/dev/null", "./app").status, 0)
