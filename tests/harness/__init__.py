"""What end-to-end tests use: `from harness import EndToEnd, build`."""
from .end_to_end import EndToEnd, large
from .jobs import ENVIRONMENT, Finding, Result, run
from .machine import levels, needs
from .paths import BUILD, CASES, RANKSAN, ROOT
from .programs import MPIS, build, launcher

__all__ = ["BUILD", "CASES", "ENVIRONMENT", "MPIS", "RANKSAN", "ROOT", "EndToEnd", "Finding", "Result", "build",
           "large", "launcher", "levels", "needs", "run"]
