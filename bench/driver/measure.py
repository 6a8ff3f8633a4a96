"""Runs one workload under one tool."""
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import RANKSAN, build, launcher, run

from .workloads import Workload

TIMEOUT = 1800
REPORT = "ranksan.json"


@dataclass(frozen=True)
class Tool:
    title: str
    prefix: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # for a tool that needs the program rebuilt
    is_rival: bool = False


def tools(valgrind: str) -> dict[str, Tool]:
    ranksan = (str(RANKSAN), f"--json={REPORT}", "--error-exitcode=0")
    return {
        "native": Tool("Native"),
        "ranksan": Tool("ranksan", ranksan),
        "calls": Tool("--level=calls", (*ranksan, "--level=calls")),
        "memcheck": Tool("Memcheck", (valgrind, "-q", "--leak-check=full"), is_rival=True),
        "asan": Tool("ASan", flags=("-fsanitize=address",), is_rival=True),
        "archer": Tool("Archer", flags=("-fsanitize=thread",), is_rival=True),
    }


@dataclass
class Measurement:
    seconds: float
    megabytes: float  # the peak resident size of the job's largest process
    answer: list[str]
    remark: str


def measure(workload: Workload, tool: Tool, scale: float, cpu_time: bool) -> Measurement:
    """Raises AssertionError if the run fails."""
    size = max(2, round(workload.size * scale))
    program = workload.program
    if workload.has_source:
        program = build(program, *workload.flags.split(), *tool.flags, compiler=workload.compiler,
                        mpi=workload.mpi if workload.ranks else None)
    start = launcher(workload.mpi, workload.ranks) if workload.ranks else []
    arguments = [word.format(size=size) for word in workload.arguments.split()]
    # The MPI library's own leaks would fail the run.
    env = {**workload.env, "ASAN_OPTIONS": f"detect_leaks={int(not workload.ranks)}",
           "TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if workload.prepare:
            workload.prepare(folder, size)
        result = run(["/usr/bin/time", "-o", "usage", "-f", "%e %U %S %M", *start, *tool.prefix, program, *arguments],
                     folder, env, _text_of(folder / "stdin"), TIMEOUT)
        result.require(result.status == 0, f"exit status {result.status}")
        elapsed, user, system, kilobytes = map(float, _text_of(folder / "usage").split())
        output = _text_of(folder / workload.output) if workload.output else result.stdout
        report = _text_of(folder / REPORT)
    answer = re.findall(workload.answer, output, re.MULTILINE)
    result.require(answer, "the output holds no result")
    if own_time := re.search(r"^seconds (\S+)", output, re.MULTILINE):
        elapsed = float(own_time[1])
    seconds = (user + system) / max(1, workload.ranks) if cpu_time else elapsed
    return Measurement(max(seconds, 0.01), kilobytes / 1024, answer, _remark(report) if report else "")


def _text_of(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _remark(report_text: str) -> str:
    report = json.loads(report_text)
    kinds = sorted({finding["kind"] for finding in report["findings"]})
    remarks = [f"reports {kind}" for kind in kinds] + ([] if report["complete"] else ["the check is incomplete"])
    return "; ".join(remarks)
