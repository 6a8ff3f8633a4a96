"""Checks across ranks, where a case's header cannot say what to expect."""
from pathlib import Path

from harness import CASES, RANKSAN, EndToEnd, build, launcher

PEERS = Path(__file__).parent / "programs/peers.c"
OVER_MPI = {"RANKSAN_DEBUG": "relay"}  # as between nodes


class Messages(EndToEnd):
    def test_a_deadlock_is_one_finding_that_shows_every_waiting_rank(self) -> None:
        program = build(CASES / "messages/deadlock_while_another_rank_computes.c", mpi="openmpi")
        result = self.check("-n", "4", program, env=OVER_MPI)
        self.assertEqual(result.status, 66)
        [finding] = result.findings
        self.assertEqual(finding["ranks"], [0, 1, 2])
        self.assertRegex(result.stderr, "rank 1: waits in MPI_Send for rank 2")
        self.assertRegex(result.stderr, "rank 2: waits in MPI_Ssend for rank 1")
        self.assertRegex(result.stderr, "rank 0: waits in MPI_Probe for rank 2")

    def test_a_hidden_deadlock_is_one_finding_and_the_job_goes_on(self) -> None:
        result = self.check("-n", "6", build(CASES / "mpi-errors/ring_hidden_by_buffering.c", mpi="mpich"))
        [finding] = result.findings
        self.assertEqual(finding["ranks"], list(range(6)))
        self.assertEqual(result.stdout.count(" got "), 6)
        self.assertTrue(result.report["complete"])

    def test_a_buffered_message_that_is_never_received_hides_no_second_deadlock(self) -> None:
        result = self.check("-n", "2", build(CASES / "messages/buffered_tag_is_wrong.c", mpi="mpich"))
        self.assertEqual(len(result.findings), 1)

    def test_matching_works_without_shared_memory(self) -> None:
        program = build(CASES / "messages/clean_random_wildcards.c", "-O1", mpi="mpich")
        self.check("-n", "3", program, env=OVER_MPI).require_clean()

    def test_a_held_send_is_let_go_when_the_receiver_waits_outside_mpi(self) -> None:
        self.check("-n", "2", build(PEERS, mpi="mpich"), "file").require_clean()

    def test_a_spawned_peer_works_and_makes_the_report_incomplete(self) -> None:
        result = self.check("-n", "1", build(PEERS, mpi="openmpi"), "spawn")
        self.assertIn("the child answered", result.stdout)
        self.assertEqual((result.findings, result.status, result.report["complete"]), ([], 0, False))

    def test_a_rank_without_the_checker_ends_the_job(self) -> None:
        program = build(PEERS, mpi="mpich")
        result = self.command(*launcher("mpich", 1), RANKSAN, program, "file", ":", "-n", "1", program, "file")
        self.assertIn("does not run under ranksan", result.stderr)
        self.assertNotEqual(result.status, 0)
