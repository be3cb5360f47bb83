"""A real ZooKeeper on loopback."""

import contextlib
import logging
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import PATIENCE, free_port, suspended, wait_until
from kazoo.client import KazooClient

logging.getLogger("kazoo").setLevel(logging.CRITICAL)

JAVA = "java -Xmx128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp /usr/share/java/zookeeper.jar"


class ZooKeeper:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wdsmock-zookeeper-"))
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        (self.folder / "zoo.cfg").write_text(
            f"dataDir={self.folder}/data\nclientPort={self.port}\nclientPortAddress=127.0.0.1\n"
            "admin.enableServer=false\ntickTime=500\nforceSync=no\npreAllocSize=1024\n"
            "maxClientCnxns=0\n"
        )

    def is_serving(self):
        """Its port opens earlier."""
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(OSError):
            with socket.create_connection(("127.0.0.1", self.port), 1) as connection:
                connection.sendall(b"srvr")
                return b"version" in connection.recv(100)

    def start(self):
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        with open(self.folder / "log", "w") as log:
            self.process = subprocess.Popen(
                [*JAVA.split(), main, self.folder / "zoo.cfg"], stdout=log, stderr=log
            )
        wait_until(self.is_serving)
        return self

    @contextlib.contextmanager
    def client(self):
        client = KazooClient(self.address)
        client.start(PATIENCE)
        yield client
        client.stop()
        client.close()

    def kill(self, loses_data=False):
        if self.process:
            self.process.kill()
            self.process.wait(PATIENCE)
        if loses_data:
            shutil.rmtree(self.folder / "data")

    def remove(self):
        self.kill()
        shutil.rmtree(self.folder)

    def frozen(self):
        """Its connections stay open, and it answers nothing."""
        return suspended(self.process)
