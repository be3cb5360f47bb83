"""A job with the word SECRET in its headers, cookies, URLs and proxies. As a program, it runs the
job at WDS_URL."""

import json
import os
import urllib.request

SHOP = "https://bob:SECRET-1@shop.wdsmock.test"
HEADERS = {
    "Authorization": "Bearer SECRET-2",
    "Cookie": "sid=SECRET-3; lang=SECRET-4",
    "X-Api-Key": "SECRET-5",
    "X-Session": "SECRET-6",
    "Referer": "https://a.test/?token=SECRET-7",
}
PROXY = {"Host": "u:SECRET-8@proxy.test", "Port": 3128, "UserName": "u", "Password": "SECRET-9"}
CONFIG = {
    "StartUrls": [
        f"{SHOP}/lamps/",
        "https://a.test/?a=1&api_key=SECRET-10",
        "ftp://u:SECRET-11@a.test/",
    ],
    "Headers": {"DefaultRequestHeaders": [{"Name": n, "Values": [v]} for n, v in HEADERS.items()]},
    "Cookies": {"UseCookies": True},
    "Proxy": {"UseProxy": True, "Proxies": [PROXY, "http://u:SECRET-12@proxy.test"]},
}


def run(server):
    """Gives the first page's status, after crawling it. It leaves the other tasks unfinished."""

    def ask(path, body=None):
        url = f"{getattr(server, 'url', server)}/api{path}"
        request = urllib.request.Request(url, body and json.dumps(body).encode(), HEADERS)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    first, second, _ = ask("/v3/jobs/j/start?access_token=SECRET-13", CONFIG)
    ask(f"/v3/tasks/{second}/download-status")
    ask(f"/v1/tasks/{first}/crawl?selector=css:.product+a")
    ask(f"/v1/tasks/{first}/scrape?selector=css:.nothing")
    return ask(f"/v3/tasks/{first}/download-status")


if __name__ == "__main__":
    run(os.environ["WDS_URL"])
