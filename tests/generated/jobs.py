"""Runs a range of seeds as one job, and judges the result."""
import contextlib
import functools
import json
import re
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from harness import ENVIRONMENT, RANKSAN, Finding, Result, build, launcher
from harness.jobs import TIMEOUT, end

FOLDER = Path(__file__).resolve().parent
# The value of RANKSAN_DEBUG for each way in which the checker's own messages can travel.
TRANSPORTS = {"default": "", "tiny": "inbox:256", "relay": "relay"}
NATIVE = "native"
HUNG = 1000  # in place of an exit status
CHECKSUM = re.compile(r"^seed (\d+) checksum (\w+)\n", re.MULTILINE)
EXPECTED = re.compile(r"^expect (\S+) (\S+):(\d+)$", re.MULTILINE)


@functools.cache
def program(mpi: str) -> Path:
    others = [str(file) for file in sorted(FOLDER.glob("*.c")) if file.name not in ("main.c", "yield.c")]
    return build(FOLDER / "main.c", *others, "-O1", "-pthread", mpi=mpi)


@dataclass(frozen=True)
class Job:
    mpi: str
    ranks: int
    seeds: range
    transport: str = "default"  # or NATIVE, without ranksan
    options: tuple[str, ...] = ()  # of the program
    timeout: int = TIMEOUT  # seconds for one seed

    @property
    def has_fault(self) -> bool:
        return any(option.startswith("--fault") for option in self.options)

    @property
    def environment(self) -> dict[str, str]:
        preload = str(build(FOLDER / "yield.c", "-shared", "-fPIC")) if self.mpi == "mpich" else ""
        variables = {"RANKSAN_DEBUG": TRANSPORTS.get(self.transport, ""), "LD_PRELOAD": preload}
        return {name: value for name, value in variables.items() if value}

    @property
    def command(self) -> list[str]:
        start = launcher(self.mpi, self.ranks) if self.transport == NATIVE else [str(RANKSAN), "-n", str(self.ranks)]
        return [*start, str(program(self.mpi)), *self.options, str(self.seeds[0]), str(self.seeds[-1])]

    def __str__(self) -> str:
        return shlex.join([*(f"{name}={value}" for name, value in self.environment.items()), *self.command])


@dataclass(frozen=True)
class Failure:
    job: Job
    complaint: str
    output: str
    stopped_at: int | None = None  # the first seed that printed no checksum

    def __str__(self) -> str:
        place = f", at seed {self.stopped_at}" if self.stopped_at is not None and len(self.job.seeds) > 1 else ""
        return f"{'NATIVELY' if self.job.transport == NATIVE else 'FAILED'} {self.complaint}{place}\n    {self.job}"


def _wait(process: "subprocess.Popen[bytes]", output: Path, timeout: int) -> int:
    """Each seed prints a line, so a job that stays silent hangs, however many seeds it has."""
    started = time.time()
    while time.time() - max(started, output.stat().st_mtime) < timeout:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(1)
    end(process)
    return HUNG


def _run(job: Job) -> Result:
    with tempfile.TemporaryDirectory(prefix="ranksan-generated-") as folder:
        out, err, report = (Path(folder, name) for name in ("stdout", "stderr", "report.json"))
        command = job.command
        if job.transport != NATIVE:
            command.insert(1, f"--json={report}")
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(command, cwd=folder, env={**ENVIRONMENT, **job.environment}, stdout=stdout,
                                       stderr=stderr, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            status = _wait(process, out, job.timeout)
        finally:
            if process.returncode is None:
                end(process)
        text = report.read_text() if report.exists() else ""
        return Result(status, out.read_text(errors="replace"), err.read_text(errors="replace"),
                      json.loads(text) if text else {"findings": [], "complete": False})


def _checksums(result: Result) -> dict[int, str]:
    return {int(seed): checksum for seed, checksum in CHECKSUM.findall(result.stdout)}


def _lines(finding: Finding) -> list[tuple[str, int]]:
    """The innermost line of the generator in each of the finding's stacks."""
    stacks = [[(Path(frame["file"]).name, frame["line"]) for frame in part["stack"]
               if Path(frame.get("file") or "").parent.name == FOLDER.name] for part in [finding, *finding["related"]]]
    return [stack[0] for stack in stacks if stack]


def _summary(result: Result) -> str:
    return ", ".join(finding["kind"] + "".join(f" at {file}:{line}" for file, line in _lines(finding)[:1])
                     for finding in result.findings) or "nothing"


def _judge_fault(result: Result) -> str:
    expected = {(kind, file, int(line)) for kind, file, line in EXPECTED.findall(result.stdout)}
    if not expected:
        return f"the fault was not reached; found {_summary(result)}"
    found = {(finding["kind"], *line) for finding in result.findings for line in _lines(finding)}
    if len(result.findings) != 1 or not found & expected:
        return "expected {} at {}:{}".format(*min(expected)) + f"; found {_summary(result)}"
    return "an error was found, yet the exit status is 0" if (
        result.findings[0]["severity"] == "error" and result.status == 0) else ""


def _judge_correct(job: Job, result: Result, native: dict[int, str] | None) -> str:
    if job.transport != NATIVE and result.findings:
        return f"false alarm: {_summary(result)}"
    if result.status != 0:
        return f"exit status {result.status}"
    if job.transport != NATIVE and not result.report["complete"]:
        return "the report is incomplete"
    checksums = _checksums(result)
    if list(checksums) != list(job.seeds):
        return "a checksum is missing"
    differing = [seed for seed in job.seeds if native and checksums[seed] != native[seed]]
    return f"the checksum of seed {differing[0]} is not the native one" if differing else ""


@functools.lru_cache(maxsize=64)
def _run_natively(job: Job) -> Result:
    return _run(job)


def attempt(job: Job) -> Failure | None:
    """A correct program runs natively first. If it fails there, that is the failure."""
    native = None
    if job.transport != NATIVE and not job.has_fault:
        if failure := attempt(replace(job, transport=NATIVE)):
            return failure
        native = _checksums(_run_natively(replace(job, transport=NATIVE)))
    result = _run_natively(job) if job.transport == NATIVE else _run(job)
    if result.status == HUNG:
        complaint = f"silent for {job.timeout} s"
    else:
        complaint = _judge_fault(result) if job.has_fault else _judge_correct(job, result, native)
    unfinished = (seed for seed in job.seeds if seed not in _checksums(result))
    output = CHECKSUM.sub("", result.stdout) + result.stderr
    return Failure(job, complaint, output, next(unfinished, None)) if complaint else None


def failures(job: Job) -> list[Failure]:
    """Narrows a failing job down to its failing seeds. One that fails only as a whole is given whole."""
    failure = attempt(job)
    if not failure or len(job.seeds) == 1:
        return [failure] if failure else []
    cut = len(job.seeds) // 2 if failure.stopped_at is None else job.seeds.index(failure.stopped_at)
    parts = (job.seeds[:cut], job.seeds[cut:cut + 1], job.seeds[cut + 1:])
    return [found for seeds in parts if seeds for found in failures(replace(job, seeds=seeds))] or [failure]


def reduced(failure: Failure) -> Failure:
    """Leaves out each step of one seed that the failure does not need."""
    job = failure.job
    script = _run(replace(job, transport=NATIVE, options=("--print", *(o for o in job.options if "--fault" not in o))))
    steps = sorted({int(step) for step in re.findall(r"thread 0 step (\d+)", script.stdout)})

    def with_steps(kept: list[int]) -> Failure | None:
        found = attempt(replace(job, options=(*job.options, "--print", f"--steps={','.join(map(str, kept))}")))
        return found if found and found.job.transport == job.transport else None

    size = len(steps)
    while size := size // 2:
        for chunk in [steps[start:start + size] for start in range(0, len(steps), size)][::-1]:
            kept = [step for step in steps if step not in chunk]
            if found := with_steps(kept):
                steps, failure = kept, found
    return failure
