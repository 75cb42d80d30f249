"""10,000 runs, triggered by edits to 1,000 notes, under one `watch`; of the requests, 1% get 429, 1% get 500, and 0.2% stall and are cut"""

import random
import time

import measure
from standin import Fault, StandIn
from vaults import Vault

RUNS, ROUND, REPORTS = 10_000, 20, 5
# The same notes change again and again, so that any growth is the runner's and not the vault's.
NOTES = 1_000


def rows():
    yield "After runs", "Seconds", "Faults", "Peak MB", "Peak handles", "Peak threads"
    chance, answered, faults = random.Random(4), [], []

    def flaky(request):
        roll = chance.random()
        fault = Fault(429) if roll < 0.01 else Fault(500) if roll < 0.02 else Fault(delay=0.5) if roll < 0.022 else None
        (faults if fault else answered).append(None)
        return fault or "Noted."

    model = StandIn(flaky)
    vault = Vault(model=model, backlog=RUNS, budget={"day": 100, "month": 100})
    vault.job("Note", "for-each: Inbox\ntrigger: changed\nallowed-tools: []", "Acknowledge this note.")
    started, peak = time.monotonic(), (0, 0, 0)
    with vault.watch() as watch:
        for written in range(ROUND, RUNS + 1, ROUND):
            for number in range(written - ROUND, written):
                vault.write(f"Inbox/{number % NOTES}.md", f"Thought {number}.\n")
            # The next round comes before this one has ended, so that one worker lives through many.
            measure.wait_until("the round", lambda: len(answered) >= written - (ROUND // 2 if written < RUNS else 0))
            peak = tuple(map(max, peak, measure.footprint(watch.pid)))
            model.take()
            if written % (RUNS // REPORTS) == 0:
                yield f"{written:,}", f"{time.monotonic() - started:.0f}", len(faults), f"{peak[0]:.0f}", *peak[1:]
                peak = (0, 0, 0)
        measure.wait_until_alone(watch.pid)
        assert len(answered) == RUNS, "each change is answered once"
        megabytes, handles, threads = measure.footprint(watch.pid)
        yield "Idle again", "", "", f"{megabytes:.0f}", handles, threads
