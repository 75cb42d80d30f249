"""the service with nothing to do, on knowledge-garden, after runs have happened"""

import os
import re
import subprocess
import tempfile
import time

import measure
import peers
from standin import StandIn
from vaults import Vault

SECONDS = int(os.environ.get("BENCH_IDLE_SECONDS", 600))
CHANGES = "write,pwrite64,writev,pwritev,openat,rename,renameat,renameat2,unlink,unlinkat,mkdir,mkdirat,ftruncate,utimensat,fsync,fdatasync"
NOT_A_DISK = re.compile(r"\w+\(\d+<(pipe:|socket:|anon_inode:|/dev/)|\"/(dev|proc|sys)/")


def traced(pid):
    log = tempfile.NamedTemporaryFile("r", errors="replace")
    return log, subprocess.Popen(["strace", "-qq", "-f", "-y", "-z", "-e", f"trace={CHANGES}", "-e", "signal=none", "-o", log.name, "-p", str(pid)])


def disk_writes(log, tracer):
    tracer.terminate()
    tracer.wait()
    calls = [line for line in log if not NOT_A_DISK.search(line)]
    return sum("openat(" not in line or bool(re.search("O_WRONLY|O_RDWR|O_CREAT", line)) for line in calls)


def rows():
    yield "Service", "Resident", f"Calls that write to a file in {SECONDS} s"
    model = StandIn()
    vault = Vault("knowledge-garden", model)
    vault.job("Triage", "for-each: Inbox", "Sum this note up.")
    vault.job("Digest", 'gather: Journal\nschedule: "* * * * *"', "Sum these notes up.")
    with vault.watch() as ours, peers.ZeroClaw(model).service() as zeroclaw, peers.Hermes(model).service() as hermes:
        delays = []
        for number in range(5):
            measure.wait_until_alone(ours.pid)
            model.take()
            started = time.monotonic()
            vault.write(f"Inbox/New {number}.md", f"Thought {number}.\n")
            measure.wait_until("a request", lambda: model.chats)
            delays.append(time.monotonic() - started)
        measure.wait_until_alone(ours.pid)
        services = {"vaultrun watch": ours, "zeroclaw daemon": zeroclaw, "hermes gateway run": hermes}
        # Taken first, since a kernel may reclaim the pages of a process that sleeps.
        resident = {name: measure.footprint(service.pid)[0] for name, service in services.items()}
        traces = [traced(service.pid) for service in services.values()]
        time.sleep(SECONDS)
        for (name, service), trace in zip(services.items(), traces):
            assert service.poll() is None, f"{name} ended"
            yield name, f"{resident[name]:.0f} MB", disk_writes(*trace)
    yield "From saving a note to its request, worst of five", measure.seconds(max(delays)), ""
