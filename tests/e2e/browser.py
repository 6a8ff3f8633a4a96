"""A headless Chromium, driven through the pipe of its DevTools protocol. It can reach no host."""
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

from harness.jobs import TIMEOUT


class Browser:
    def __init__(self, profile: Path) -> None:
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", "timeout", str(TIMEOUT), "chromium",
             "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
             "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.received, self.asked, self.session = b"", 0, ""
        target = self.ask("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.ask("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]

    def ask(self, method: str, **params: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        self.asked += 1
        question = {"id": self.asked, "method": method, "params": params}
        self.process.stdin.write(json.dumps(question | ({"sessionId": self.session} if self.session else {})).encode())
        self.process.stdin.write(b"\0")
        while True:
            while b"\0" not in self.received:
                more = os.read(self.process.stdout.fileno(), 1 << 20)
                assert more, "the browser has ended"
                self.received += more
            message, _, self.received = self.received.partition(b"\0")
            if (answer := json.loads(message)).get("id") == self.asked:
                return answer.get("result", {})

    def value(self, expression: str) -> Any:
        return self.ask("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def await_value(self, expression: str, expected: Any) -> None:
        """For what follows a load, or a step in the history."""
        deadline = time.monotonic() + 20
        while (found := self.value(expression)) != expected:
            assert time.monotonic() < deadline, f"{expression} is {found!r}, not {expected!r}"
            time.sleep(0.05)

    def open(self, page: Path, fragment: str = "") -> None:
        self.ask("Page.navigate", url=f"{page.as_uri()}#{fragment}")
        self.await_value("location.pathname.split('/').pop() + document.readyState", f"{page.name}complete")

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()
