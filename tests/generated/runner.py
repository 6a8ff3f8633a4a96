"""Runs generated MPI programs under ranksan, and prints each failure with the command that repeats it."""
import argparse
import contextlib
import itertools
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Iterator

from harness import MPIS

from .jobs import NATIVE, TRANSPORTS, Failure, Job, failures, program, reduced

SHOWN_LINES = 60


def _seeds(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Jobs take the chosen rank counts, transports and "
                                     "thread levels in turn. Every seed runs once on each chosen MPI.")
    parser.add_argument("seeds", type=_seeds, metavar="FIRST[-LAST]")
    parser.add_argument("--mpi", action="append", choices=MPIS)
    parser.add_argument("--ranks", action="append", type=int, help="default: 1 to 5")
    parser.add_argument("--transport", action="append", choices=[*TRANSPORTS, NATIVE], help="default: all but native")
    parser.add_argument("--threads", choices=("yes", "no"), help="default: in every other job")
    parser.add_argument("--fault", nargs="?", const="any", metavar="NAME", help="plant a fault; one job for each seed")
    parser.add_argument("--option", action="append", default=[], help="for the program, as in --option=--huge=100")
    parser.add_argument("--batch", type=int, default=25, help="seeds in one job (default: 25)")
    parser.add_argument("--timeout", type=int, default=60, help="seconds for one seed (default: 60)")
    parser.add_argument("--reduce", action="store_true", help="leave out the steps that a failure does not need")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="jobs to run at a time (default: 1)")
    parser.add_argument("-v", "--verbose", action="store_true", help="show what failing jobs printed")
    arguments = parser.parse_args()
    if arguments.fault and NATIVE in (arguments.transport or []):
        parser.error("a fault cannot be judged natively")
    return arguments


def _jobs(arguments: argparse.Namespace) -> Iterator[Job]:
    batch = 1 if arguments.fault else arguments.batch
    options = [*arguments.option, *([f"--fault={arguments.fault}"] if arguments.fault else [])]
    # The list of rank counts has a prime length, so that in time each meets every transport, thread level and fault.
    turns = zip(range(0, len(arguments.seeds), batch), itertools.cycle(arguments.ranks or [2, 3, 4, 1, 2, 5, 3]),
                itertools.cycle(arguments.transport or TRANSPORTS),
                itertools.cycle([arguments.threads] if arguments.threads else ["no", "yes"]))
    for (start, ranks, transport, threads), mpi in itertools.product(turns, arguments.mpi or MPIS):
        job = Job(mpi, ranks, arguments.seeds[start:start + batch], transport, tuple(options), arguments.timeout)
        yield replace(job, options=("--threads", *options)) if threads == "yes" else job


def main() -> int:
    arguments = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # running jobs are seen to their end
    jobs = list(_jobs(arguments))
    for mpi in {job.mpi for job in jobs}:
        program(mpi)

    examined: list[Job] = []
    found: list[Failure] = []

    def examine(job: Job) -> None:
        for failure in failures(job):
            if arguments.reduce and len(failure.job.seeds) == 1:
                failure = reduced(failure)
            output = failure.output.splitlines()[-SHOWN_LINES:] if arguments.verbose else []
            print("\n".join([str(failure), *(f"      {line}" for line in output)]), flush=True)
            found.append(failure)
        examined.append(job)

    with ThreadPoolExecutor(arguments.jobs) as pool, contextlib.suppress(KeyboardInterrupt):
        list(pool.map(examine, jobs))
    natively = sum(failure.job.transport == NATIVE for failure in found)
    interrupted = len(examined) < len(jobs)
    print(f"{'INTERRUPTED after ' if interrupted else ''}{sum(len(job.seeds) for job in examined)} programs: "
          f"{len(found) - natively} failed under ranksan, {natively} natively")
    return 1 if interrupted or len(found) > natively or (natively and arguments.transport == [NATIVE]) else 0
