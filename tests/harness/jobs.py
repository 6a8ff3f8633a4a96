"""Runs a command, or a checked program, and collects what it left."""
import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping, Sequence

from .paths import RANKSAN

Finding = dict[str, Any]
Word = str | Path

# Only there to end a hang, so it is far longer than any test takes on a busy machine.
TIMEOUT = int(os.environ.get("RANKSAN_TEST_TIMEOUT", 120))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("RANKSAN_OPTS", "VALGRIND_OPTS")}
ENVIRONMENT.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")


@dataclass
class Result:
    status: int  # as a shell gives it: 128 + N for signal N
    stdout: str
    stderr: str
    report: dict[str, Any] = field(default_factory=dict)

    @property
    def findings(self) -> list[Finding]:
        return list(self.report["findings"])

    @property
    def kinds(self) -> list[str]:
        return sorted(finding["kind"] for finding in self.findings)

    def require(self, condition: object, complaint: str) -> None:
        if not condition:
            raise AssertionError(f"{complaint}\n{self.stderr}")

    def require_no_finding(self) -> None:
        self.require(not self.findings, f"false alarm: {', '.join(self.kinds)}")
        self.require(self.report["complete"], "the report is incomplete")

    def require_clean(self) -> None:
        self.require_no_finding()
        self.require(self.status == 0, f"exit status {self.status}")


def end(process: "subprocess.Popen[bytes]") -> None:
    """Asks first, because only the launcher can reach ranks that have process groups of their own."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(5)


def run(command: Sequence[Word], cwd: Path | None = None, env: Mapping[str, str] | None = None, stdin: str = "",
        timeout: int = TIMEOUT) -> Result:
    """`env` adds to the environment. Bytes that are not UTF-8 come back as surrogates."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(command, cwd=cwd, env={**ENVIRONMENT, **(env or {})}, stdin=subprocess.PIPE,
                                   stdout=out, stderr=err, start_new_session=True)
        hung = False
        try:
            process.communicate(os.fsencode(stdin), timeout)
        except subprocess.TimeoutExpired:
            hung = True
        finally:
            if process.returncode is None:
                end(process)
        out.seek(0)
        err.seek(0)
        status = process.wait()
        result = Result(status if status >= 0 else 128 - status, os.fsdecode(out.read()), os.fsdecode(err.read()))
    result.require(not hung, f"no answer in {timeout} s")
    return result


def check(arguments: Sequence[Word], cwd: Path, env: Mapping[str, str] | None = None, stdin: str = "",
          tool: Sequence[Word] = (RANKSAN,)) -> Result:
    """Runs ranksan with these arguments, and reads its JSON report."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1733)  # the tool may run as another user
        report = Path(folder, "report.json")
        result = run([*tool, f"--json={report}", *arguments], cwd, env, stdin)
        result.require(report.exists() and report.stat().st_size, f"exit status {result.status} and no report")
        result.report = json.loads(report.read_text())
    return result
