"""Stands in for systemctl on a test host: runs a unit's command with its user, files and variables.

Usage: systemctl.py JOURNAL PREFIX VERB [--now] UNIT. PREFIX is a command that changes the user.
"""

import ctypes
import os
import re
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from string import Template

STOPPING = "stopping\n"
_RUNTIME = Path("/var/lib/units")
# The system call's number. Pythons that are built for old kernels lack `os.pidfd_open`.
_PIDFD_OPEN = 434


def start(name, journal, prefix):
    unit = Path(f"/etc/systemd/system/{name}.service").read_text()
    settings = dict(re.findall(r"^(\w+)=(.*)", unit, re.MULTILINE))
    user, state = settings["User"], f"/var/lib/{settings['StateDirectory']}"
    credential, source = settings["LoadCredential"].split(":")
    for arguments in (
        ["-d", "-m", settings["StateDirectoryMode"], state],
        ["-D", "-m", "400", source, _RUNTIME / credential],
    ):
        subprocess.run(["install", "-o", user, *arguments], check=True)
    lines = Path(settings["EnvironmentFile"]).read_text().splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    variables |= {"STATE_DIRECTORY": state, "CREDENTIALS_DIRECTORY": str(_RUNTIME)}
    command = Template(f"{prefix} {settings['ExecStart']}").substitute(variables, USER=user)
    process = subprocess.Popen(
        shlex.split(command),
        env=variables | {"PATH": os.environ["PATH"]},
        stdin=subprocess.DEVNULL,
        stdout=journal,
        stderr=journal,
    )
    (_RUNTIME / "pid").write_text(str(process.pid))


def stop(journal):
    journal.write(STOPPING)
    journal.flush()
    pid = int((_RUNTIME / "pid").read_text())
    process = ctypes.CDLL(None).syscall(_PIDFD_OPEN, pid, 0)
    os.kill(pid, signal.SIGTERM)
    assert select.select([process], [], [], 15)[0], "the node did not stop in time"


if __name__ == "__main__":
    _, journal_path, prefix, *words, name = sys.argv
    verb = " ".join(words)
    stops, starts = {"stop", "disable --now", "restart"}, {"start", "enable --now", "restart"}
    assert verb in stops | starts
    with Path(journal_path).open("a") as journal:
        if verb in stops:
            stop(journal)
        if verb in starts:
            start(name, journal, prefix)
