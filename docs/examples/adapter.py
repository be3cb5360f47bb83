"""An adapter for check-client: one status call, printed as JSON. Any exception exits non-zero.

wdsmock check-client -- python3 adapter.py
"""

import json
import sys
import urllib.parse
import urllib.request


def task_status(server, task_id):
    """Call your own client here."""
    base_url = server.replace("wds://", "http://", 1)
    url = f"{base_url}/api/v3/tasks/{urllib.parse.quote(task_id, '')}/download-status"
    with urllib.request.urlopen(url, timeout=10) as reply:
        return json.load(reply)


if __name__ == "__main__":
    json.dump(task_status(*sys.argv[1:]), sys.stdout)
