"""The example adapter with one bug, named by the first argument."""

import json
import os
import signal
import sys
import time

from adapter import task_status


def capitalised(record):
    return {key[:1].upper() + key[1:]: value for key, value in record.items()}


def each(status):
    return [
        attempt for attempt in [status["Result"], *(status["IntermedResults"] or [])] if attempt
    ]


def swap(record, first, second):
    record[first], record[second] = record[second], record[first]


IN_EACH_ATTEMPT = {
    "dropped-field": lambda a: a.pop("CrawlDelaySec"),
    "truncated-double": lambda a: a.update(WaitTimeSec=int(a["WaitTimeSec"])),
    "single-precision": lambda a: a.update(DownloadTimeSec=float(f"{a['DownloadTimeSec']:.7g}")),
    "swapped-flags": lambda a: [swap(c, "HttpOnly", "Secure") for c in a["RequestCookies"] or []],
    "swapped-headers": lambda a: swap(a, "RequestHeaders", "ResponseHeaders"),
    "first-value-only": lambda a: [
        h.update(Values=h["Values"][:1]) for h in a["RequestHeaders"] or []
    ],
    "sorted-values": lambda a: [h["Values"].sort() for h in a["RequestHeaders"] or []],
    "computed-success": lambda a: a.update(IsSuccess=a["HttpStatusCode"] // 100 == 2),
    "local-time": lambda a: a.update(RequestDateUtc=a["RequestDateUtc"].replace("Z", "-05:00")),
    "latin-1": lambda a: a.update(
        ReasonPhrase=a["ReasonPhrase"] and a["ReasonPhrase"].encode().decode("latin-1")
    ),
}
IN_THE_STATUS = {
    "null-as-empty": lambda s: s.update(IntermedResults=s["IntermedResults"] or []),
    "short-history": lambda s: s.update(
        IntermedResults=s["IntermedResults"] and s["IntermedResults"][:255]
    ),
    "state-by-index": lambda s: s.update(State=3) if s["State"] == "Created" else None,
    "chatter": lambda s: print("Connecting..."),
    "hang": lambda s: s["State"] == "Deleted" and time.sleep(3600),
    "crash": lambda s: s["State"] == "Deleted" and os.kill(os.getpid(), signal.SIGKILL),
}

bug, *arguments = sys.argv[1:]
try:
    status = json.loads(json.dumps(task_status(*arguments)), object_hook=capitalised)
except Exception:
    if bug != "error-as-handled":
        raise
    status = {"State": "Handled"}
if bug in IN_THE_STATUS:
    IN_THE_STATUS[bug](status)
if bug in IN_EACH_ATTEMPT:
    for attempt in each(status):
        IN_EACH_ATTEMPT[bug](attempt)
json.dump(status, sys.stdout)
