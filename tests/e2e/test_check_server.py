"""wdsclient check-server passes our server, and fails each broken reply by its path."""

from xml.etree import ElementTree

from fake_server import fake_server, reply
from harness import DATA, STATES, Case

XML = (DATA / "wire/full.xml").read_bytes()
JSON = (DATA / "wire/full.values.json").read_bytes()
STATE, PHRASE = b"<State>Handled</State>", b"<ReasonPhrase>OK<"


def xml(old, new):
    assert old in XML
    return XML.replace(old, new, 1)


def phrase(text):
    return xml(PHRASE, b"<ReasonPhrase>" + text + b"<")


BROKEN_XML = [
    (xml(b">true<", b">True<"), "$.Result.IsSuccess: expected true or false"),
    (xml(STATE, b"<State>0</State>"), "$.State: expected exactly"),
    (xml(STATE, b"<State> Handled </State>"), "$.State: expected exactly"),
    (xml(STATE, b"<State>handled</State>"), "$.State: expected exactly"),
    (xml(b">200<", b"><"), "$.Result.HttpStatusCode: expected a whole number"),
    (xml(b">200<", b">200.0<"), "$.Result.HttpStatusCode: expected a whole number"),
    (xml(b">1.5<", b">1,5<"), "$.Result.WaitTimeSec: expected a number"),
    (xml(b">true<", b"><"), "$.Result.IsSuccess"),
    (xml(b">2030-01-02T03:04:05Z<", b"><"), "$.Result.ResponseCookies[0].Expires"),
    (xml(b"2025-05-13T", b"2025-05-13 "), "$.Result.RequestDateUtc"),
    (xml(b" xmlns:xsd", b' xmlns="urn:wds" xmlns:xsd'), "namespace"),
    (phrase(b"\x01"), "$.Result.ReasonPhrase: invalid XML: a control character"),
    (phrase(b"&#x1;"), "$.Result.ReasonPhrase: invalid XML"),
    (phrase("\ufffe".encode()), "$.Result.ReasonPhrase: invalid XML"),
    (phrase(b"]]>"), "$.Result.ReasonPhrase: invalid XML: a raw ]]>"),
    (phrase(b"caf\xe9"), "$.Result.ReasonPhrase: invalid XML: not UTF-8"),
    (b"", "the body is empty"),
    (b"\n" + XML, "declaration not at start"),
    (xml(STATE, b""), "$.State: is required"),
    (xml(STATE, b"<state>Handled</state>"), "$.State: is spelled <state>"),
    (xml(STATE, b"<TaskState>Handled</TaskState>"), "$.State: is required"),
    (phrase(b" \t"), "$.Result.ReasonPhrase: is white space only"),
    (
        XML[: XML.index(b"<Result>")] + b'<Result xsi:nil="true"/></DownloadTaskStatus>',
        "$.Result: is xsi:nil",
    ),
    (phrase(b"a\r\nb"), "$.Result.ReasonPhrase: holds a raw CR"),
    (xml(b"<Method>GET</Method>", b""), "$.Result.Method: is required"),
    (
        xml(b"<string>Accept</string>", b"<Value>Accept</Value>"),
        "ResponseHeaders[0].Values: holds <Value>",
    ),
    (JSON, "not XML"),
]
BROKEN_JSON = [
    (JSON.replace(b'"State"', b'"Status"'), "$.State: is required"),
    (JSON.replace(b'"Handled"', b"0"), "$.State: expected exactly"),
    (JSON.replace(b'"Handled"', b'"Created"', 1), "must be the same"),
    (JSON.replace(b"301", b'"301"'), "$.IntermedResults[0].HttpStatusCode"),
    (JSON.replace(b"ViaProxy", b"viaproxy"), "must be spelled ViaProxy"),
    (JSON[:-5], "invalid JSON"),
]
ACCEPTED_XML = [
    b"\xef\xbb\xbf" + XML,
    XML[XML.index(b"<Down") :],
    XML.replace(b"\n", b"\r\n"),
    xml(STATE, b"<New>1</New>").replace(b"</DownloadTaskStatus>", STATE + b"</DownloadTaskStatus>"),
    xml(b">true<", b">1<"),
    xml(b"1E-07", b"1e-7"),
    xml(b":40Z<", b":40+02:00<"),
    xml(b":40Z<", b":40<"),
    phrase(b"a&#xD;b"),
]


class CheckServer(Case):
    def check_replies(self, replies, *flags, code):
        """What is printed for each reply, when a server that is not ours sends it."""

        def reply_to(request):
            is_status = "/tasks/" in request.path
            return reply(replies[int(request.path.split("/")[-2])] if is_status else "ok")

        ids = map(str, range(len(replies)))
        done = self.client("check-server", fake_server(self, reply_to).wds, *ids, *flags, code=code)
        return done.stdout.split(" status of ")[1:]

    def test_our_server_passes_on_every_route_and_format(self):
        ids = [*STATES, "redirect-chain", "non-ascii", "null-history", "example-crawler.0"]
        for server in self.serve(), self.serve("--json-case", "pascal"):
            for api in "v1", "v2", "v3":
                for form in [], ["--xml"]:
                    check = ["check-server", server.wds, "--api", api, *form]
                    self.assertIn("2 passed", self.client(*check).stdout)
                    done = self.client(*check, *ids, "--start", "https://example.com/")
                    self.assertIn(f"{len(ids) + 6} passed", done.stdout)

    def test_it_only_reads_unless_told_to_start(self):
        server = self.serve()
        self.client("check-server", server.wds, "handled")
        self.assertEqual(
            {entry["Method"] for entry in server.control("requests")["Requests"]}, {"GET"}
        )

    def test_each_broken_reply_fails_by_its_path(self):
        for table, flags in (BROKEN_XML, ["--xml"]), (BROKEN_JSON, []):
            printed = self.check_replies(
                [body for body, _ in table], "--junit", "out.xml", *flags, code=1
            )
            for (_, message), text in zip(table, printed, strict=True):
                self.assertIn(message, text)
            self.assertEqual(
                len(ElementTree.parse(self.folder / "out.xml").findall(".//failure")), len(table)
            )

    def test_what_the_vendors_client_accepts_passes(self):
        self.assertEqual(len(self.check_replies(ACCEPTED_XML, "--xml", code=0)), len(ACCEPTED_XML))

    def test_codes_that_the_vendors_client_does_not_follow(self):
        server = self.serve()
        for code, api, verdict in (202, "v3", 0), (202, "v2", 1), (307, "v3", 0), (308, "v3", 1):
            server.seed(
                {"Id": "t", "Http": code, "Headers": {"Location": "/api/v2/tasks/handled/info"}}
            )
            done = self.client("check-server", server.wds, "t", "--api", api, code=verdict)
            self.assertEqual("vendor's" in done.stdout, bool(verdict))
