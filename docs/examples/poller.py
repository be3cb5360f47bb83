"""A poller that passes check-poller: it starts a job for a URL, and follows its task to the end.

wdsmock check-poller -- python3 poller.py
"""

import base64
import email.utils
import http.client
import json
import os
import sys
import time
import urllib.parse
import uuid

DEADLINE_SEC = float(os.environ.get("POLLER_DEADLINE_SEC", "20"))
REQUEST_TIMEOUT_SEC = DEADLINE_SEC / 4
FIRST_PAUSE_SEC, LONGEST_PAUSE_SEC = 0.02, 1.0
WORTH_RETRYING = {202, 408, 429, 500, 502, 503, 504}
UNFINISHED = {"Created", "InProgress"}


class GaveUp(Exception):
    """The deadline has come."""


class Refused(Exception):
    """The server gave an error that asking again cannot mend."""


def seconds_in(retry_after):
    """The header is a number of seconds, or an HTTP date."""
    if retry_after.isdigit():
        return int(retry_after)
    return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()


class Client:
    def __init__(self, server):
        self.address = urllib.parse.urlsplit(server)
        self.connection = self.connect()
        self.deadline = time.monotonic() + DEADLINE_SEC
        self.pause_sec = FIRST_PAUSE_SEC
        self.headers = {"Accept": "application/json", "Content-Type": "application/json"}
        if self.address.username:
            login = urllib.parse.unquote(f"{self.address.username}:{self.address.password}")
            self.headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()

    def connect(self):
        host, port = self.address.hostname, self.address.port
        return http.client.HTTPConnection(host, port, timeout=REQUEST_TIMEOUT_SEC)

    def pause(self, at_least=0):
        seconds = max(self.pause_sec, at_least)
        if time.monotonic() + seconds > self.deadline:
            raise GaveUp
        time.sleep(seconds)
        self.pause_sec = min(self.pause_sec * 2, LONGEST_PAUSE_SEC)

    def call(self, method, path, body=None):
        """Repeats the request until it gets a whole reply that is not a passing failure."""
        while True:
            try:
                self.connection.request(method, self.address.path + path, body, self.headers)
                reply = self.connection.getresponse()
                text = reply.read()
            except (OSError, http.client.HTTPException):
                self.connection.close()  # the next request connects again
                self.pause()
                continue
            if reply.status == 200:
                return json.loads(text)
            if reply.status not in WORTH_RETRYING:
                raise Refused(f"{reply.status}: {text.decode(errors='replace')}")
            self.pause(seconds_in(reply.getheader("Retry-After", "0")))


def was_downloaded(client, url):
    job = f"poller-{uuid.uuid4()}"
    config = json.dumps({"startUrls": [url]})
    (task,) = client.call("POST", f"/api/v3/jobs/{job}/start", config)
    while True:
        status = client.call("GET", f"/api/v3/tasks/{task}/download-status")
        if status["state"] not in UNFINISHED:
            break
        client.pause()
    result = status["result"]
    return status["state"] == "Handled" and result is not None and result["isSuccess"]


def main(server, url):
    try:
        return "downloaded" if was_downloaded(Client(server), url) else "failed"
    except Refused as error:
        print(error, file=sys.stderr)
        return "failed"
    except GaveUp:
        return "gave-up"


if __name__ == "__main__":
    print(main(*sys.argv[1:]))
