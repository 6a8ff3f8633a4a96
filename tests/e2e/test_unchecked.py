"""When the program or some of its ranks went unchecked, the status is 125 and one line says why."""
import os
import unittest

from harness import RANKSAN, build, launcher, levels
from harness.jobs import Result, Word

from .scenarios import CHECKER, PROGRAMS, JobTest, lone, scenario

UNTRACED = "--trace-children=no"


class Unchecked(JobTest):
    def require_failure(self, result: Result, phrase: str) -> None:
        self.assertEqual((result.status, result.report["complete"], result.stderr.count(phrase)), (125, False, 1),
                         result.stderr)

    def script(self, line: str) -> str:
        self.write("wrapper", f"#!/bin/sh\n{line}\ntrue\n").chmod(0o755)
        return "./wrapper"

    def test_launcher_of_another_mpi(self) -> None:
        program: list[Word] = [scenario("mpich"), "echo"]
        other = launcher("openmpi", 2)
        self.require_failure(self.job(*CHECKER, *other, *program), "does the launcher belong")
        self.require_failure(self.job(*other, *CHECKER, "--log-file=log", *program), "does the launcher belong")

    def test_script_that_hides_the_rank(self) -> None:
        job = [*launcher("mpich", 2), self.script(f'timeout 100 "{scenario("mpich")}" "$1"')]
        self.require_failure(self.job(*CHECKER, UNTRACED, *job, "echo"), "leave out --trace-children=no")
        traced = self.job(*CHECKER, "--trace-children=yes", "--leak-check=no", *job, "plain")
        self.require_double_free(traced, [1], complete=True)

    def test_hidden_mpi_without_a_launcher(self) -> None:
        (self.folder / "app").symlink_to(scenario("mpich"))
        for level in levels():
            hidden = self.job(*CHECKER, UNTRACED, level, "--leak-check=no", self.script("cd tmp; ../app echo"))
            self.require_failure(hidden, "../app ran unchecked")
        self.require_failure(self.job(*CHECKER, UNTRACED, "timeout", "100", "./app", "echo"), "./app ran unchecked")
        self.require_failure(self.job(*CHECKER, UNTRACED, self.script("mpiexec.mpich -n 1 ./app echo")),
                             "the launcher's line")

    def test_rank_that_was_started_without_ranksan(self) -> None:
        result = self.job(*launcher("mpich", 1), *CHECKER, lone(), ":", "-n", "1", lone())
        self.require_failure(result, "started without ranksan")

    def test_mpi_calls_that_go_past_ranksan(self) -> None:
        program = build(PROGRAMS / "foreign_calls.c", "-D_GNU_SOURCE", "-DOWN_MALLOC")
        self.require_failure(self.job(*CHECKER, program, "libmpich.so.12"), "went past ranksan")

    def test_an_error_finding_comes_first(self) -> None:
        result = self.job(*launcher("mpich", 1), *CHECKER, lone(), "fault", ":", "-n", "1", lone())
        self.require_double_free(result, [0], complete=False)
        self.assertEqual(result.status, 66)

    @unittest.skipUnless(os.geteuid() == 0, "Open MPI refuses only root")
    def test_open_mpi_may_refuse_root(self) -> None:
        result = self.job("env", "-u", "OMPI_ALLOW_RUN_AS_ROOT", "-u", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", *CHECKER,
                          "-n", "2", scenario("openmpi"), "echo")
        self.require_failure(result, "the launcher started no rank")
        self.assertIn("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", result.stderr)

    def test_inherited_descriptors_count_against_the_limit(self) -> None:
        crowd = 'ulimit -n 32; for i in {3..28}; do eval "exec $i</dev/null"; done; exec "$@"'
        result = self.command("bash", "-c", crowd, "-", RANKSAN, lone())
        self.assertEqual((result.status, result.stderr.count("\n")), (125, 1), result.stderr)
        self.assertIn("ulimit -n", result.stderr)

    def test_more_processes_than_descriptors(self) -> None:
        result = self.job("prlimit", "--nofile=32", *CHECKER, "--trace-children=yes", "--leak-check=no",
                          self.script('[ "$1" = 0 ] || "$0" $(($1 - 1))'), "40")
        self.require_failure(result, "ulimit -n")

    def test_disk_that_is_full_or_fills(self) -> None:
        """The tmpfs exists only in the command's own mount namespace. Each file takes a page."""
        def with_pages(pages: int, *words: Word) -> Result:
            script = (f'mount -t tmpfs -o size={4 * pages + 4}k disk "$TMPDIR" && echo >"$TMPDIR/used" && "$@"; '
                      'status=$?; ls -A "$TMPDIR"; exit $status')
            return self.command("unshare", "--mount", "sh", "-c", script, "-", *words, env=self.env)

        if with_pages(0, "true").status:
            self.skipTest("cannot mount a tmpfs")
        job: list[Word] = [*CHECKER, f"--run-dir={self.temporary}", "-n", "2", scenario("mpich"), "plain"]
        for pages, phrases in ((0, ["cannot make a private run directory"]),
                               (2, ["[invalid-free]", "is its disk full?"]),
                               (3, ["[invalid-free]", "is its disk full?"])):
            result = with_pages(pages, *job)
            self.assertEqual((result.status, result.stdout), (125, "used\n"), result.stderr)
            for phrase in phrases:
                self.assertIn(phrase, result.stderr)
