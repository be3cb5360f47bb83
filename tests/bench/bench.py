"""Runs the measures whose names are given, or all, and prints each figure as a table row.

With BASELINE=path/to/wdsmock, most measures give that build a second column.
"""

import sys

import crawling
import footprint
import long_work
import reloading
import replies
import searching

if __name__ == "__main__":
    for module in replies, footprint, long_work, reloading, crawling, searching:
        for name, measure in vars(module).items():
            is_wanted = not sys.argv[1:] or name.removeprefix("measure_") in sys.argv[1:]
            if name.startswith("measure_") and is_wanted:
                measure()
