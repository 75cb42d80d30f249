"""Prints seeded random recurrence rules as JSON, each with the starts that dateutil gives it in a window."""

import json
import random
from datetime import datetime, timedelta

from dateutil.rrule import rrulestr

DAYS = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"]
random.seed(1)


def some(values: list) -> str:
    return ",".join(map(str, random.sample(values, random.randint(1, min(3, len(values))))))


def random_rule() -> str:
    frequency = random.choice(["HOURLY", "DAILY", "WEEKLY", "WEEKLY", "MONTHLY", "MONTHLY", "YEARLY", "YEARLY"])
    parts = {"FREQ": frequency, "INTERVAL": random.choice([7, 30] if frequency == "HOURLY" else [1, 1, 2, 3])}
    parts["WKST"] = random.choice(["MO", "SU"])
    shapes = [{}, {"BYDAY": some(DAYS)}]
    if frequency in ("MONTHLY", "YEARLY"):
        shapes += [
            {"BYDAY": some([f"{n}{day}" for n in (1, 2, 5, -1, -2) for day in DAYS])},
            {"BYMONTHDAY": some([1, 13, 29, -1, -3])},
            {"BYDAY": "MO,TU,WE,TH,FR", "BYSETPOS": some([1, 3, -1, -2])},
        ]
    if frequency == "YEARLY":
        # Not week 52: dateutil can miss the days of it that fall in January.
        shapes += [{"BYWEEKNO": some([1, 20, 51, -1]), "BYDAY": some(DAYS)}, {"BYYEARDAY": some([1, 60, 366, -1])}]
    parts |= random.choice(shapes)
    if parts["INTERVAL"] == 1 and not {"BYWEEKNO", "BYYEARDAY"} & set(parts) and random.random() < 0.5:
        parts["BYMONTH"] = some(list(range(1, 13)))
    if frequency != "HOURLY" and random.random() < 0.2:
        parts["BYHOUR"] = some([0, 9, 23])
    return ";".join(f"{key}={value}" for key, value in parts.items())


cases = []
while len(cases) < 600:
    rule = random_rule()
    # dateutil leaves out a start that does not fit its rule, and RFC 5545 leaves that case open.
    seed = datetime(2020, 1, random.randint(1, 29), 9, 30) + timedelta(days=365 * random.randint(0, 6))
    first = rrulestr(rule, dtstart=seed).after(seed, inc=True)
    if first is None:
        continue
    rule += random.choice(["", "", f";COUNT={random.randint(1, 300)}", ";UNTIL=20270615T093000"])
    starts = rrulestr(rule, dtstart=first).between(datetime(2026, 12, 20), datetime(2028, 3, 5, 23, 59), inc=True)
    cases.append({"first": first.strftime("%Y%m%dT%H%M%S"), "rule": rule, "starts": [it.isoformat() for it in starts]})
print(json.dumps(cases))
