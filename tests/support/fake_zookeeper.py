"""As much of a ZooKeeper server as wdsmock uses, on a real socket, and with no Java.

The tests that use it also run on a real ZooKeeper, in tests/peers."""

import collections
import contextlib
import io
import itertools
import socket
import struct
import threading

Stat = collections.namedtuple("Stat", "czxid version")
CREATE, DELETE, EXISTS, GET, SET, LIST, CREATE_WITH_STAT = 1, 2, 3, 4, 5, 8, 15
NO_NODE, BAD_VERSION, NODE_EXISTS, NOT_EMPTY = -101, -103, -110, -111
NODE_CREATED, NODE_DELETED, NODE_CHANGED = 1, 2, 3


class Refusal(Exception):
    """Its argument is ZooKeeper's code."""


def sized(data):
    return struct.pack(">i", len(data)) + data


def take_int(stream):
    return struct.unpack(">i", stream.read(4))[0]


def take_sized(stream):
    return stream.read(take_int(stream))


class FakeZooKeeper:
    """It is also a client of itself, with the calls that kazoo's client has."""

    NoNodeError = Refusal

    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.lock = threading.RLock()
        self.numbers = itertools.count(1)
        self.nodes = {"": (b"", Stat(0, 0))}
        self.watchers = collections.defaultdict(set)
        self.connections = []
        threading.Thread(target=self.accept, daemon=True).start()

    def client(self):
        return contextlib.nullcontext(self)

    def remove(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def kill(self, loses_data=False):
        """It is back at once."""
        with self.lock:
            for connection in self.connections:
                with contextlib.suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            if loses_data:
                self.nodes = {"": self.nodes[""]}

    def start(self):
        return self

    def notify(self, event, path):
        for connection in self.watchers.pop(path, ()):
            with contextlib.suppress(OSError):
                head = struct.pack(">iqiii", -1, -1, 0, event, 3)
                connection.sendall(sized(head + sized(path.encode())))

    def get(self, path):
        with self.lock:
            if path not in self.nodes:
                raise Refusal(NO_NODE)
            return self.nodes[path]

    def exists(self, path):
        return self.nodes.get(path, (None, None))[1]

    def get_children(self, path):
        with self.lock:
            self.get(path)
            parts = [other.rpartition("/") for other in self.nodes if other]
            return [name for parent, _, name in parts if parent == path]

    def create(self, path, value=b"", sequence=False, makepath=False):
        with self.lock:
            parent = path.rpartition("/")[0]
            if makepath and parent not in self.nodes:
                self.create(parent, makepath=True)
            self.get(parent)
            number = next(self.numbers)
            path += f"{number:010}" if sequence else ""
            if path in self.nodes:
                raise Refusal(NODE_EXISTS)
            self.nodes[path] = value, Stat(number, 0)
            self.notify(NODE_CREATED, path)
            return path

    def set(self, path, value, version=-1):
        with self.lock:
            stat = self.get(path)[1]
            if version not in (-1, stat.version):
                raise Refusal(BAD_VERSION)
            self.nodes[path] = value, stat._replace(version=stat.version + 1)
            self.notify(NODE_CHANGED, path)

    def delete(self, path, recursive=False):
        with self.lock:
            for child in self.get_children(path):
                if not recursive:
                    raise Refusal(NOT_EMPTY)
                self.delete(f"{path}/{child}", recursive)
            del self.nodes[path]
            self.notify(NODE_DELETED, path)

    def packed_stat(self, path):
        """The czxid stands for the time of creation too."""
        value, (czxid, version) = self.get(path)
        return struct.pack(">4q3iq2iq", czxid, 0, czxid, 0, version, 0, 0, 0, len(value), 0, 0)

    def answer(self, kind, request, connection):
        if kind not in (CREATE, DELETE, EXISTS, GET, SET, LIST, CREATE_WITH_STAT):
            return b""  # a ping, or the end of the session
        path = take_sized(request).decode()
        if kind in (CREATE, CREATE_WITH_STAT):
            path = self.create(path, take_sized(request), sequence=request.read()[-1] & 2)
            return sized(path.encode()) + self.packed_stat(path)
        if kind == GET:
            return sized(self.get(path)[0]) + self.packed_stat(path)
        if kind == LIST:
            names = [sized(name.encode()) for name in self.get_children(path)]
            return struct.pack(">i", len(names)) + b"".join(names)
        if kind == DELETE:
            self.delete(path)
            return b""
        if kind == SET:
            self.set(path, take_sized(request), take_int(request))
        elif request.read() == b"\1":
            self.watchers[path].add(connection)
        return self.packed_stat(path)

    def serve(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream = connection.makefile("rb")
        with contextlib.suppress(OSError, struct.error), connection, stream:
            take_sized(stream)
            session = struct.pack(">iiq", 0, 4000, next(self.numbers))
            connection.sendall(sized(session + sized(bytes(16)) + b"\0"))
            while True:
                self.serve_request(io.BytesIO(take_sized(stream)), connection)

    def serve_request(self, request, connection):
        xid, kind = take_int(request), take_int(request)
        with self.lock:
            try:
                code, body = 0, self.answer(kind, request, connection)
            except Refusal as refusal:
                code, body = refusal.args[0], b""
            connection.sendall(sized(struct.pack(">iqi", xid, 1, code) + body))

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection = self.listener.accept()[0]
                self.connections.append(connection)
                threading.Thread(target=self.serve, args=[connection], daemon=True).start()
