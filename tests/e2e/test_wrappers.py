"""Wrappers and job scripts are looked through: the user's program is checked, and there is one report."""
import shutil
import signal

from harness import RANKSAN, build, launcher, levels, needs
from harness.jobs import Word

from .scenarios import CHECKER, PROGRAMS, JobTest, lone, scenario, wait_until


class Wrappers(JobTest):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "app").symlink_to(scenario("mpich"))
        (self.folder / "lone").symlink_to(lone())

    def script(self, text: str, name: str = "job", interpreter: str = "/bin/sh") -> str:
        self.write(name, f"#!{interpreter}\n{text}\n").chmod(0o755)
        return f"./{name}"

    def require_only_double_free(self, words: list[Word], ranks: list[int]) -> str:
        result = self.job(*words)
        self.require_double_free(result, ranks, complete=True)
        self.assertEqual((result.status, result.kinds, result.stderr.count("ranksan: 1 error")),
                         (66, ["invalid-free"], 1), result.stderr)
        return result.stdout

    def test_program_without_mpi(self) -> None:
        tools = self.script('ldd /bin/ls | sort >/dev/null; env -i "$@"; true', interpreter="/usr/bin/env bash")
        starter = build(PROGRAMS / "starter.c")
        for level in levels():
            for wrapper in (["timeout", "100"], ["time", "-o", "/dev/null"], [tools], [str(starter), "spawn"]):
                self.require_only_double_free([*CHECKER, level, *wrapper, "./lone", "fault"], [0])

    @needs("translator")
    def test_what_goes_unchecked_in_a_wrapper_is_no_gap(self) -> None:
        # shmctl with SHM_STAT_ANY, which has no row
        unknown_call = '$id = shmget(0, 1, 0600); syscall(31, $id, 15, $status = " " x 256); shmctl($id, 0, 0); '
        self.assertFalse(self.check("perl", "-e", unknown_call).report["complete"])
        self.check("perl", "-e", unknown_call + 'system("./lone")').require_clean()

    def test_behind_the_launcher(self) -> None:
        tools = self.script('date | sort >/dev/null; "$@"; true')
        self.require_only_double_free([*launcher("mpich", 2), *CHECKER, "timeout", "100", "./app", "plain"], [1])
        self.require_only_double_free([*CHECKER, "-n", "2", tools, scenario("openmpi"), "plain"], [1])

    def test_launcher_is_picked_by_what_the_script_starts(self) -> None:
        for mpi in ("mpich", "openmpi"):
            self.script(f'PROGRAM={scenario(mpi)}; "$PROGRAM" plain; true', "inner")
            self.require_only_double_free([*CHECKER, "-n", "2", "sh", "-c", "date >/dev/null; ./inner"], [1])

    def test_in_front_of_the_launcher(self) -> None:
        for wrapper in (["timeout", "100"], ["env", "A=1"]):
            self.require_only_double_free([*CHECKER, *wrapper, *launcher("mpich", 2), "./app", "plain"], [1])

    def test_job_script_goes_on_as_it_does_natively(self) -> None:
        job = self.script("""set -e
            mpiexec.mpich --version >/dev/null
            mpiexec.mpich -n 2 ./app plain &
            timeout 100 mpiexec.mpich -n 3 ./app plain
            wait
            mpiexec.mpich -n 1 sort /dev/null
            mpiexec.mpich -n 1 ./app fail || echo "failed with $?"
            echo piped | mpiexec.mpich -n 1 ./app echo""")
        self.assertEqual(self.require_only_double_free([*CHECKER, job], [1, 2]), "failed with 3\npiped\n")

    @needs("translator")
    def test_python_job_script(self) -> None:
        job = self.script("import subprocess\nsubprocess.run('mpiexec.mpich -n 2 ./app plain'.split(), check=True)",
                          interpreter="/usr/bin/python3")
        self.require_only_double_free([*CHECKER, "--level=full", job], [1])

    def test_launcher_that_is_a_script(self) -> None:
        self.script('exec mpiexec.mpich "$@"', "mpirun", "/bin/sh -e")
        self.require_only_double_free([*CHECKER, self.script("./mpirun -n 2 ./app plain; true")], [1])

    def test_mpi4py_in_a_script(self) -> None:
        self.write("rank.py", "from mpi4py import MPI\nMPI.COMM_WORLD.Dup().Send(b'', 5)\n")
        result = self.job(*CHECKER, "--leak-check=no", self.script("/usr/bin/python3 rank.py; true"))
        self.assertIn("mpi-argument", result.kinds)

    def test_fatal_faults_end_only_their_own_job(self) -> None:
        result = self.job(*CHECKER, self.script("""mpiexec.mpich -n 2 ./app deadlock; echo $?
            mpiexec.mpich -n 2 ./app abort; echo $?
            ./lone die; echo $?"""))
        self.assertEqual((result.status, result.stdout, result.kinds, result.report["complete"]),
                         (66, "66\n7\n137\n", ["invalid-free", "mpi-deadlock"], False), result.stderr)
        self.assertIn("lone ended before the final checks", result.stderr)

    def test_crash_behind_a_wrapper_ends_the_job(self) -> None:
        result = self.job(*CHECKER, "-n", "2", "timeout", "100", "./app", "crash")
        self.assertEqual((result.status, result.kinds), (134, ["crash", "invalid-free"]), result.stderr)

    def test_interrupted_script_takes_its_job_along(self) -> None:
        process = self.start(*CHECKER, self.script("mpiexec.mpich -n 2 ./app stall; true"))
        wait_until((self.folder / "pids").exists, "the job runs")
        process.send_signal(signal.SIGTERM)
        result = self.finish(process)
        self.require_double_free(result, [1], complete=False)
        self.assertEqual(result.status, 143)
        self.assertIn("MPI_Recv", [position["activity"] for position in result.report["positions"]])

    def test_each_rank_has_one_log_for_all_jobs(self) -> None:
        self.write("log.1", "of an earlier run")
        self.job(*CHECKER, "--log-file=log.%r",
                 self.script("mpiexec.mpich -n 2 ./app plain; mpiexec.mpich -n 2 ./app echo"))
        log = (self.folder / "log.1").read_text()
        self.assertEqual(("earlier" in log, log.count("[invalid-free]")), (False, 1), log)

    def test_helpers_are_checked_only_with_mpi_or_on_request(self) -> None:
        starter = build(PROGRAMS / "starter.c")
        for level in levels():
            helper: list[Word] = [level, starter, "system", "./lone \"it's\" fault"]
            result = self.job(*CHECKER, *helper)
            self.assertEqual((result.kinds, result.report["complete"]), ([], True), result.stderr)
            self.assertEqual(self.require_only_double_free([*CHECKER, "--trace-children=yes", *helper], [0]), "it's\n")
            self.require_only_double_free([*CHECKER, level, starter, "popen", "mpiexec.mpich -n 2 ./app plain"], [1])

    def test_tools_of_a_package_manager_draw_no_finding(self) -> None:
        for prefix in ("conda", "own"):
            (self.folder / prefix / "bin").mkdir(parents=True)
            shutil.copy(lone(), self.folder / prefix / "bin/tool")
        (self.folder / "conda/conda-meta").mkdir()
        result = self.job(*CHECKER, self.script("conda/bin/tool leak"))
        result.require_clean()
        self.assertIn("only system tools ran", result.stderr)
        self.assertEqual(self.job(*CHECKER, self.script("own/bin/tool leak")).kinds, ["memory-leak"])

    @needs("translator")
    def test_tools_see_the_users_environment_and_may_outlive_the_check(self) -> None:
        job = self.script("env | sort; sh -c 'until [ -e go ]; do sleep 0.05; done; echo late >late' & ./lone")
        result = self.command(RANKSAN, job)
        self.write("go", "")
        wait_until((self.folder / "late").exists, "the tool has gone on")
        self.assertEqual((result.status, result.stdout, result.stderr),
                         (0, self.command(job).stdout, "ranksan: no findings.\n"))

    def test_what_cannot_be_checked_runs_and_gives_125(self) -> None:
        static, sanitized = (build(PROGRAMS / "lone.c", "-w", flag) for flag in ("-static", "-fsanitize=address"))
        self.write("programs", "-n 1 ./lone ran\n")
        self.script("shift; echo ran", "sbatch")
        for line, phrase in ((f"{static} ran", "statically linked"), (f"{sanitized} ran", "sanitizer"),
                             ("ulimit -v 8000000; ./lone ran", "ulimit -v"),
                             ("mpiexec.mpich -configfile programs", "ran unchecked"),
                             ("./sbatch job", "cannot see what ./sbatch started")):
            result = self.job(*CHECKER, self.script(f"{line}; true"))
            self.assertEqual((result.status, result.stdout, result.report["complete"]), (125, "ran\n", False),
                             result.stderr)
            self.assertIn(phrase, result.stderr)

    def test_job_that_is_left_running_is_incomplete(self) -> None:
        job = self.script("mpiexec.mpich -n 2 ./app stall & until [ -e pids ]; do sleep 0.05; done")
        result = self.command(*CHECKER, job, env=self.env)
        self.write("go", "")
        self.assertFalse(self.with_report(result).report["complete"])
        self.assertIn("left the program running", result.stderr)

    def test_children_stay_unchecked_if_asked(self) -> None:
        for wrapper in (["timeout", "100"], [self.script('"$@"; true')]):
            result = self.job(*CHECKER, "--trace-children=no", *wrapper, "./lone", "leak")
            result.require_clean()
        self.assertIn("only the shell was checked", result.stderr)
