"""Time, memory and open handles of whole processes."""

import collections
import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Cost:
    wall: float
    cpu: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{seconds(self.wall)}, {seconds(self.cpu)} CPU, {self.megabytes:.0f} MB"


def seconds(value):
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.1f} s"


def once(command, env, cwd=None, stdin=b"", exits=0):
    """GNU time starts the command, since a child of this script would count our memory as its own."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin)
        given.seek(0)
        started = time.monotonic()
        timed = ["/usr/bin/time", "-q", "-f", "%M", "-o", peak.name, *map(str, command)]
        child = subprocess.Popen(timed, env=env, cwd=cwd, stdin=given, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read().decode(errors="replace")
        if exits is not None and child.returncode != exits:
            raise RuntimeError(f"{command} exited with {child.returncode}:\n{text[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024, text)


def median(costs):
    costs = list(costs)
    middle = [statistics.median(getattr(cost, field) for cost in costs) for field in ("wall", "cpu", "megabytes")]
    return Cost(*middle, costs[-1].output)


@contextlib.contextmanager
def running(command, env, **streams):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
    child = subprocess.Popen(list(map(str, command)), env=env, start_new_session=True, **streams)
    try:
        yield child
    finally:
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


def family(pid):
    """The process and all its descendants."""
    members = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            members += [member for child in children.read_text().split() for member in family(int(child))]
    return members


def footprint(pid):
    """Resident megabytes, open handles and threads of the process and its descendants."""
    megabytes = handles = threads = 0
    for member in family(pid):
        with contextlib.suppress(OSError, KeyError):
            status = dict(line.split(":", 1) for line in Path(f"/proc/{member}/status").read_text().splitlines())
            megabytes += int(status["VmRSS"].split()[0]) / 1024
            threads += int(status["Threads"])
            handles += len(os.listdir(f"/proc/{member}/fd"))
    return megabytes, handles, threads


CpuSeconds = collections.namedtuple("CpuSeconds", "own children")


def cpu_so_far(pid):
    """Only children that have ended count."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    user, system, *of_children = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15])
    return CpuSeconds(user + system, sum(of_children))


def wait_until(what, holds, limit=600):
    deadline = time.monotonic() + limit
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.01)


def wait_until_alone(pid):
    """Until `watch` has had no worker for two seconds."""
    busy = [time.monotonic()]

    def is_quiet():
        if len(family(pid)) > 1:
            busy.append(time.monotonic())
        return time.monotonic() - busy[-1] > 2

    wait_until("the worker to end", is_quiet)
