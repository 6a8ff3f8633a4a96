"""Every launcher gives one report. Hydra's proxies on this machine stand in for nodes, and it for other launchers."""
import json
import os
import signal

from harness import RANKSAN, build, large
from harness.jobs import Result, Word

from .scenarios import CHECKER, PROGRAMS, JobTest, lone, scenario, wait_until

TWO_NODES: list[Word] = ["mpiexec.mpich", "-launcher", "fork", "-hosts", "localhost,127.0.0.2"]
OUTER_STEP = ["SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1", "SLURM_STEP_NUM_NODES=1", "SLURM_JOB_ID=7", "SLURM_STEP_ID=0"]
STAND_INS = {
    "Flux": "FLUX_TASK_RANK=$PMI_RANK FLUX_JOB_SIZE=2 FLUX_JOB_NNODES=2 FLUX_JOB_ID=f2kQ",
    "PALS": "PALS_RANKID=$PMI_RANK PALS_LOCAL_SIZE=1 PALS_APID=4c1e",
    "PMIx": "PMIX_RANK=$PMI_RANK PMIX_NAMESPACE=job7",
}


class Launchers(JobTest):
    def require_merged(self, result: Result, ranks: int = 2) -> None:
        self.require_double_free(result, list(range(1, ranks)), complete=True)
        self.assertEqual((result.status, result.stderr.count("ranksan: 1 error")), (66, 1), result.stderr)
        self.assertEqual([file.name for file in self.folder.glob("report.json*")], ["report.json"])

    def under(self, variables: str) -> Result:
        """Only ranksan is deceived: the program gets Hydra's environment back."""
        script = (f'here=$MPI_LOCALNRANKS; unset MPI_LOCALNRANKS; {variables} '
                  f'exec "$@" env -u PMIX_RANK MPI_LOCALNRANKS=$here {scenario("mpich")} plain')
        return self.job("env", *OUTER_STEP, "mpiexec.mpich", "-launcher", "fork", "-n", "2", "sh", "-c", script, "-",
                        *CHECKER)

    def test_launchers_inside_a_step_of_slurm(self) -> None:
        for name, variables in STAND_INS.items():
            with self.subTest(name):
                self.require_merged(self.under(variables))

    def test_hydra_with_a_port(self) -> None:
        self.require_merged(self.job(*TWO_NODES, "-pmi-port", "-n", "2", *CHECKER, scenario("mpich"), "plain"))

    def test_an_unknown_launcher(self) -> None:
        self.require_merged(self.under(""))

    def apart(self, *front: Word, play: str, ranks: int = 2) -> Result:
        """Each node has a run directory of its own, and only the first can reach that of a front."""
        script = ('node=$((PMI_RANK % 2)); mkdir -p node$node; tool=$1; shift; '
                  'case $1 in --join=*) [ $node = 0 ] || { shift; set -- --join=/nowhere "$@"; } esac; '
                  'exec "$tool" --run-dir=node$node "$@"')
        launcher: list[Word] = [*TWO_NODES, "-n", str(ranks), "sh", self.write("apart.sh", script)]
        words = [*front, "--launcher=" + " ".join(map(str, launcher))] if front else [*launcher, *CHECKER]
        return self.job(*words, scenario("mpich"), play)

    def test_nodes_that_share_no_directory(self) -> None:
        self.require_merged(self.apart(play="plain", ranks=4), ranks=4)
        self.require_merged(self.apart(*CHECKER, play="plain"))
        for front, play, status in ((False, "deadlock", 66), (True, "crash", 134), (True, "abort", 7)):
            result = self.apart(*(CHECKER if front else []), play=play)
            self.require_double_free(result, [1], complete=False)
            self.assertEqual((result.status, result.stderr.count("INCOMPLETE")), (status, 1), result.stderr)

    def test_a_clean_rank_that_cannot_be_reached_overwrites_no_report(self) -> None:
        result = self.under(f"LD_PRELOAD={build(PROGRAMS / 'no_listening.c', '-shared', '-fPIC')}")
        self.assertEqual((result.findings, result.report["complete"]), ([], False))
        result.report = json.loads((self.folder / "report.json.rank1").read_text())
        self.require_double_free(result, [1], complete=False)

    def test_locks_need_not_reach_other_nodes(self) -> None:
        locks = build(PROGRAMS / "node_local_locks.c", "-shared", "-fPIC")
        launcher: list[Word] = [*TWO_NODES, "-genv", "LD_PRELOAD", locks, "-n", "2"]
        self.require_merged(self.job(*launcher, *CHECKER, scenario("mpich"), "plain"))
        self.require_merged(self.job(*CHECKER, *launcher, scenario("mpich"), "plain"))

    def test_ranks_that_come_and_go(self) -> None:
        """A node's relay may have left before its next rank starts, and the same ranks run ranksan again."""
        late = 'sleep 0.$((PMI_RANK * 2)); exec "$@"'
        result = self.job(*CHECKER, "--launcher=" + " ".join(map(str, TWO_NODES)) + f" -n 4 sh -c '{late}' -", lone(),
                          "fault")
        self.require_double_free(result, [0, 1, 2, 3], complete=True)
        result = self.job(*TWO_NODES, "-n", "4", "sh", "-c", '"$@"; "$@"; "$@"', "-", *CHECKER, lone(), "fault")
        self.require_double_free(result, [0, 1, 2, 3], complete=True)
        self.assertEqual(result.stderr.count("1 error on 4 of 4 ranks"), 3, result.stderr)

    def test_one_node_ends_the_job(self) -> None:
        for play, status in (("crash", 134), ("abort", 7), ("deadlock", 66)):
            result = self.job(*CHECKER, *TWO_NODES, "-n", "2", scenario("mpich"), play)
            self.require_double_free(result, [1], complete=False)
            self.assertEqual(result.status, status, result.stderr)

    def test_a_job_script_on_several_nodes(self) -> None:
        self.env["SLURM_JOB_NUM_NODES"] = "2"
        self.require_merged(self.job(*CHECKER, "sh", "-c", '"$@"; :', "-", *TWO_NODES, "-n", "2", scenario("mpich"),
                                     "plain"))

    def test_a_dead_job_of_the_same_name_is_passed_over(self) -> None:
        words: list[Word] = ["env", "PMIX_RANK=0", "PMIX_NAMESPACE=job7", *CHECKER]
        stale = self.folder / self.job(*words, "sh", "-c", "echo .ranksan-*").stdout.strip()
        stale.mkdir(0o700)
        os.utime(self.write(f"{stale.name}/state", ""), (1, 1))
        result = self.command(*words, lone(), "fault", env=self.env)
        self.assertEqual(result.status, 66, result.stderr)

    def kill_helper(self, of_front: bool) -> Result:
        """Kills the front's collector, or the relay of rank 1, while the job stalls."""
        job = self.start(*CHECKER, *TWO_NODES, "-n", "2", scenario("mpich"), "stall")
        wait_until(lambda: (self.folder / "pids").exists() and "[invalid-free]" in self.printed(), "the job stalls")
        parent = job.pid if of_front else int((self.folder / "pids").read_text().split()[1])
        children = map(int, open(f"/proc/{parent}/task/{parent}/children").read().split())
        os.kill(next(pid for pid in children if self.processes()[pid] == str(RANKSAN)), signal.SIGKILL)
        self.write("go", "")
        return self.finish(job)

    @large
    def test_a_silent_collector_is_given_up(self) -> None:
        result = self.kill_helper(of_front=True)
        self.assertEqual((result.status, result.report["complete"]), (125, False), result.stderr)

    @large
    def test_a_silent_node_is_given_up(self) -> None:
        result = self.kill_helper(of_front=False)
        self.require_double_free(result, [1], complete=False)
        self.assertEqual(result.status, 125)
