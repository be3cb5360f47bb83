"""A real SmoothCrawler-Cluster member that downloads nothing. Usage: backup.py ZOOKEEPER"""

import sys

from smoothcrawler.components.data import BaseDataHandler, BaseHTTPResponseParser
from smoothcrawler.components.httpio import HTTP
from smoothcrawler_cluster import ZookeeperCrawler


class Sender(HTTP):
    def get(self, url: str, *args: object, **kwargs: object) -> str:
        return f"the page at {url}"


class Parser(BaseHTTPResponseParser):
    def get_status_code(self, response: str) -> int:
        return 200

    def handling_200_response(self, response: str) -> str:
        return response


class Handler(BaseDataHandler):
    def process(self, result: str) -> str:
        return result


crawler = ZookeeperCrawler(runner=1, backup=1, name="crawler_2", group="shop", zk_hosts=sys.argv[1])
crawler.register_factory(
    http_req_sender=Sender(), http_resp_parser=Parser(), data_process=Handler()
)
crawler.run()
