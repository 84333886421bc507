"""Serves python.ts. Each line of input names a folder that holds code and its input, and where to run it.

The code runs in a fork, which writes its output into that folder. The answer is a line with the fork's exit status.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import onnx


def serve() -> tuple[Path, str]:
    """Returns only in a fork."""
    while line := sys.stdin.readline():
        folder, cwd = json.loads(line)
        if (fork := os.fork()) == 0:
            return Path(folder), cwd
        os.write(1, f"{os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])}\n".encode())
    sys.exit()


folder, cwd = serve()
for descriptor, name in enumerate(["stdin", "stdout", "stderr"]):
    os.dup2(os.open(folder / name, os.O_RDWR | os.O_CREAT), descriptor)
os.chdir(cwd)
exec((folder / "code").read_text("utf-8"), {"__name__": "__main__", "sys": sys, "onnx": onnx, "np": np})
