"""explore, on two cores, with the manual's crawler."""

import os
import re
import subprocess
import sys
import time

from exploring import mirror_of_shop
from harness import ROOT, WDSMOCK, read_proc
from setting import FOLDER

CRAWLER = ROOT / "docs/examples/crawler.py"


def ticks_of(pid):
    """Its own, and those of the children that it has waited for."""
    fields = list(map(int, read_proc(f"{pid}/stat").rsplit(") ", 1)[1].split()[11:15]))
    return sum(fields[:2]), sum(fields[2:])


def search(program, *flags):
    """The runs, the seconds, and wdsmock's share of all CPU."""
    cores = sorted(os.sched_getaffinity(0))[:2]
    started = time.monotonic()
    with subprocess.Popen(
        [WDSMOCK, "explore", *flags, "--", sys.executable, program],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    ) as process:
        counts = re.search(r"(\d+) passed, (\d+) failed", process.stdout.read())
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        own, others = ticks_of(process.pid)
    return int(counts[1]) + int(counts[2]), time.monotonic() - started, own / (own + others)


def measure_explore():
    careless = FOLDER / "careless.py"
    careless.write_text(re.sub("raise TimeoutError.*", "return []", CRAWLER.read_text()))
    searches = {"the README's example": (careless,)}
    for count in 40, 400:
        searches[f"{count} products"] = CRAWLER, *mirror_of_shop(FOLDER / f"shop{count}", count)
    for name, arguments in searches.items():
        runs, seconds, share = search(*arguments)
        print(f"| explore: {name} | {runs} runs | {seconds:.1f} s | {share:.3f} of the CPU |")
