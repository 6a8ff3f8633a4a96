"""Slurm, and jobs on several nodes."""
import os
import unittest

from harness import MPIS, large
from harness.jobs import Result, Word

from .scenarios import CHECKER, PROGRAMS, JobTest, scenario

TWO_NODES = PROGRAMS / "with-two-nodes"
HOSTS = "10.77.0.1,10.77.0.2"
LAUNCHERS: dict[str, list[Word]] = {
    "openmpi": ["mpiexec.openmpi", "--mca", "plm_rsh_agent", TWO_NODES, "--host", HOSTS, "--bind-to", "none"],
    "mpich": ["mpiexec.mpich", "-launcher", "rsh", "-launcher-exec", TWO_NODES, "-iface", "switch", "-hosts", HOSTS,
              "-genv", "UCX_TLS", "tcp,self"],
}


@large
@unittest.skipUnless(os.geteuid() == 0, "only root can make the namespaces")
class Clusters(JobTest):
    def require_merged(self, result: Result) -> None:
        self.require_double_free(result, [1], complete=True)
        self.assertEqual((result.status, result.stderr.count("1 error on 1 of 2 ranks")), (66, 1), result.stderr)

    def test_srun(self) -> None:
        srun: list[Word] = ["srun", "--mpi=pmix", "-n", "2"]
        self.require_merged(self.job(PROGRAMS / "with-slurm", *srun, *CHECKER, scenario("openmpi"), "plain"))
        self.require_merged(self.job(PROGRAMS / "with-slurm", *CHECKER, *srun, scenario("openmpi"), "plain"))

    def test_srun_with_pmi_2(self) -> None:
        """Debian's MPICH speaks PMI-1, which that plug-in serves too."""
        srun: list[Word] = ["srun", "--mpi=pmi2", "-n", "2"]
        self.require_merged(self.job(PROGRAMS / "with-slurm", *srun, *CHECKER, scenario("mpich"), "plain"))

    def test_a_launcher_inside_srun(self) -> None:
        self.require_merged(self.job(PROGRAMS / "with-slurm", "srun", "--mpi=none", "-n", "1", "mpiexec.mpich",
                                     "-launcher", "fork", "-n", "2", *CHECKER, scenario("mpich"), "plain"))

    def test_nodes_merge_through_the_working_directory(self) -> None:
        for mpi in MPIS:
            self.require_merged(self.job(TWO_NODES, *LAUNCHERS[mpi], "-n", "2", *CHECKER, scenario(mpi), "plain"))
            self.require_merged(self.job(TWO_NODES, *CHECKER, *LAUNCHERS[mpi], "-n", "2", scenario(mpi), "plain"))

    def test_nodes_without_a_shared_directory_merge_over_the_network(self) -> None:
        for mpi in MPIS:
            self.require_merged(self.job(TWO_NODES, *LAUNCHERS[mpi], "-n", "2", *CHECKER,
                                         f"--run-dir={self.temporary}", scenario(mpi), "plain"))
