"""SmoothCrawler Task documents, as a careful dispatcher writes them."""

REQUEST = {"method": "GET", "parameters": None, "header": None, "body": None}
FRESH = {
    "running_content": [],
    "cookie": {},
    "authorization": {},
    "in_progressing_id": "-1",
    "running_result": {"success_count": 0, "fail_count": 0},
    "running_status": "nothing",
    "result_detail": [],
}


def batch(*pages, after=FRESH, start="0", first_id=0):
    items = [
        {"task_id": n, "url": f"https://example.com/{page}"} | REQUEST
        for n, page in enumerate(pages, first_id)
    ]
    return after | {"running_content": items, "in_progressing_id": start}
