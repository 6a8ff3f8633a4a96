"""What the text says, where it goes, and what the options that shape it do."""
import os
import re
import signal

from harness import RANKSAN, build
from harness.jobs import Result, Word

from .scenarios import CHECKER, PROGRAMS, JobTest, lone, scenario, wait_until


class TextReport(JobTest):
    def calls(self, *arguments: Word) -> Result:
        return self.check("--level=calls", *arguments)

    def test_a_finding_leads_with_the_line_of_the_user(self) -> None:
        result = self.calls(lone(), "fault", "fault")
        self.assertRegex(result.stderr, r"^error: .* \[invalid-free\].*\n  .*\n"
                                        r"    at free_twice \(lone.c:\d+\) +free\(block\); // the fault\n"
                                        r"       main \(lone.c:\d+\)\n  \w")
        self.assertIn("2 times", result.stderr)
        self.assertEqual((result.status, result.findings[0]["count"]), (66, 2))

    def test_of_libc_only_the_called_function_is_shown(self) -> None:
        stack = self.calls(lone(), "sort").findings[0]["stack"]
        self.assertRegex(" ".join(frame["function"] for frame in stack), r"^compare_badly \w*qsort\w* main$")

    def test_a_fortran_line_that_is_not_the_call_is_not_quoted(self) -> None:
        source = self.write("free.f90", "program free\nuse mpi\ncall MPI_Init(i)\nk = MPI_COMM_NULL\n"
                                        "call MPI_Comm_free(k, i)\nend\n")
        frame = self.calls(build(source, mpi="openmpi")).findings[0]["stack"][0]
        self.assertEqual(frame.get("source"), "call MPI_Comm_free(k, i)" if frame["line"] == 5 else None)

    def test_source_and_names_stay_text(self) -> None:
        source = (PROGRAMS / "lone.c").read_bytes().replace(b"the fault", b"\x1b[2J caf\xc3\xa9 \xff")
        result = self.calls(build(self.write("odd\x1b\udcfe.c", source), "-w"), "fault")
        self.assertIn("\\x1b[2J caf\u00e9 \\xff", result.stderr)
        self.assertNotRegex(result.stderr, "[\x1b\udcfe\udcff]")
        self.assertTrue(result.findings[0]["stack"][0]["file"].endswith("odd\x1b\\xfe.c"))

    def test_a_long_line_is_cut_between_characters(self) -> None:
        source = (PROGRAMS / "lone.c").read_text().replace("the fault", "x" + "\u00e9" * 200)
        result = self.calls("--html=page.html", build(self.write("long.c", source), "-w"), "fault")
        self.assertIn("\u00e9...\n", result.stderr)
        self.assertIn("\u00e9...</mark>", (self.folder / "page.html").read_text())

    def test_colour_only_on_a_terminal(self) -> None:
        for no_colour, coloured in (("", True), ("1", False)):
            command = f"'{RANKSAN}' --level=calls '{lone()}' fault"
            shown = self.command("script", "-qec", command, "/dev/null", env={"NO_COLOR": no_colour, "TERM": "xterm"})
            self.assertEqual(("\x1b[" in shown.stdout, shown.status), (coloured, 66))

    def test_log_files(self) -> None:
        self.write("all.log", "an earlier run")
        merged = self.calls("--log-file=all.log", "-n", "2", scenario("mpich"), "plain")
        self.assertRegex((self.folder / "all.log").read_text(), r"(?s)^error: .*1 error on 1 of 2 ranks")
        apart = self.calls("--log-file=log.%r.%q{PMI_RANK}", "-n", "2", scenario("mpich"), "plain")
        self.assertEqual((merged.stderr, apart.stderr, apart.status), ("", "", 66))
        self.assertIn("no findings", (self.folder / "log.0.0").read_text())
        self.assertIn("10 times", (self.folder / "log.1.1").read_text())
        self.calls("--log-file=pid.%p", lone(), "fork", "fault")
        self.assertEqual(sorted("error:" in log.read_text() for log in self.folder.glob("pid.*")), [False, True])

    def test_a_status_of_125_for_findings_is_no_failure_of_a_log(self) -> None:
        result = self.calls("--error-exitcode=125", "--log-file=log.%p", "--launcher=mpiexec.mpich", "-n", "1",
                            lone(), "fault", "die")
        self.assertEqual(result.status, 128 + signal.SIGKILL)

    def test_stacks_from_another_program_resolve(self) -> None:
        self.write("pair.c", """#include <mpi.h>
            int main(void) { int x = 0; MPI_Init(0, 0); SIDE; MPI_Finalize(); }""")
        self.command("mpicc.mpich", "-g", "pair.c", "-o", "a", "-DSIDE=MPI_Send(&x, 1, MPI_INT, 1, 0, MPI_COMM_WORLD)")
        self.command("mpicc.mpich", "-g", "pair.c", "-o", "b",
                     "-DSIDE=MPI_Recv(&(float){0}, 1, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)")
        result = self.calls("--log-file=log.%r", "-n", "1", "./a", ":", "-n", "1", "./b")
        self.assertEqual(result.findings[0]["related"][0]["stack"][0]["module"], str(self.folder / "a"))
        self.assertRegex((self.folder / "log.1").read_text(), r"MPI_Send\n +at main \(pair.c:2\)")

    def test_options_that_choose_findings_and_status(self) -> None:
        for options, action, status, kinds in (
                (["--error-exitcode=9"], "fault", 9, ["invalid-free"]),
                (["--error-exitcode=0"], "fault", 0, ["invalid-free"]),
                (["--leak-check=no"], "leak", 0, []),
                (["--errors-for-leak-kinds=none"], "leak", 0, ["memory-leak"]),
                (["--errors-for-leak-kinds=none", "--fail-on=warning"], "leak", 66, ["memory-leak"])):
            result = self.calls(*options, lone(), action)
            self.assertEqual((result.status, result.kinds), (status, kinds), options)
        self.assertIn("The program lost", self.calls("--leak-check=summary", lone(), "leak").stderr)
        self.calls("--child-silent-after-fork=yes", lone(), "fork", "fault").require_clean()
        defaults = {"RANKSAN_OPTS": "--level=calls --error-exitcode=4"}
        self.assertEqual(self.ranksan(lone(), "fault", env=defaults).status, 4)

    def test_on_error_exit(self) -> None:
        result = self.calls("--on-error=exit", lone(), "before", "fault", "after")
        self.assertEqual((result.stdout, result.status, result.report["complete"]), ("before\n", 66, False))

    def test_on_error_debug_names_the_process(self) -> None:
        job = self.start(*CHECKER, "--on-error=debug", lone(), "fault")
        wait_until(lambda: re.search(r"gdb -p \d+\n", self.printed()), "the command is printed")
        pid = int(self.printed().split()[-1])
        self.assertEqual(self.processes()[pid], str(lone()))
        os.kill(pid, signal.SIGKILL)
        self.require_double_free(self.finish(job), [0], complete=False)
