"""What a user gets from `make install`, outside the checkout."""

import os
import shlex
import shutil

from harness import BUILD, CLEAN, ROOT, Case


class Install(Case):
    def make(self, source, *arguments):
        self.call(
            "make",
            f"-j{os.cpu_count()}",
            "-C",
            source,
            "CFLAGS=-O0",
            *arguments,
            env=CLEAN,
            timeout=900,
        )

    def flags(self, *arguments):
        variables = CLEAN | {"PKG_CONFIG_PATH": str(self.folder / "prefix/lib/pkgconfig")}
        return shlex.split(self.call("pkg-config", *arguments, env=variables).stdout)

    def install_and_use(self, source):
        prefix = self.folder / "prefix"
        self.make(source, "install", f"PREFIX={prefix}")
        example = self.write("suite.c", (source / "docs/examples/cmocka_suite.c").read_text())
        source = source.rename(self.folder / "moved")
        self.call(
            prefix / "bin/wdsmock", "check-client", prefix / "bin/wdsclient", "status", "--json"
        )
        version = self.flags("--modversion", "wdsmock")
        self.assertEqual(
            self.call(prefix / "bin/wdsclient", "--version").stdout.split()[1:], version
        )

        shared = self.flags("--cflags", "--libs", "wdsmock", "wdsclient", "cmocka")
        static = self.flags("--cflags", "--libs", "--static", "wdsmock", "wdsclient", "cmocka")
        static = [f"-l:lib{flag[2:]}.a" if flag.startswith("-lwds") else flag for flag in static]
        for flags, needs_library in (shared, True), (static, False):
            self.call("cc", "-Wall", "-Wextra", "-Werror", example, *flags, "-o", "suite")
            self.assertEqual("libwdsmock.so.1 " in self.call("ldd", "suite").stdout, needs_library)
            self.assertIn("[  PASSED  ] 1", self.call("./suite", env=CLEAN).stderr)
        return source

    def test_from_the_archive(self):
        self.make(ROOT, "dist", f"BUILD={self.folder}")
        (archive,) = self.folder.glob("*.tar.gz")
        self.call("tar", "-xzf", archive)
        source = self.install_and_use(self.folder / archive.name.removesuffix(".tar.gz"))

        self.write("use.cpp", CPLUSPLUS)
        flags = self.flags("--cflags", "--libs", "wdsmock", "wdsclient")
        self.call(
            "g++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror", "use.cpp", *flags
        )
        self.call("./a.out")

        moved = (self.folder / "prefix").rename(self.folder / "a prefix")
        self.write("CMakeLists.txt", CMAKE)
        self.call("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={moved}", env=CLEAN)
        self.call("cmake", "--build", "out", env=CLEAN)
        self.call("out/use")

        staged = [f"DESTDIR={self.folder}/a stage", "PREFIX=/usr"]
        self.make(source, "install", *staged)
        self.assertIn(
            "libdir=/usr/lib\n", (self.folder / "a stage/usr/lib/pkgconfig/wdsmock.pc").read_text()
        )
        self.make(source, "uninstall", *staged)
        self.assertEqual(
            [path for path in (self.folder / "a stage").rglob("*") if not path.is_dir()], []
        )

    def test_from_a_clone(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is not a checkout")
        self.call("git", "clone", "--quiet", ROOT, "clone")
        self.install_and_use(self.folder / "clone")

    def test_without_the_zookeeper_client_the_flag_says_why(self):
        shutil.copytree(BUILD / "obj", self.folder / "obj")
        program = self.folder / "wdsmock"
        self.make(ROOT, program, f"BUILD={self.folder}", "ZOOKEEPER=", "WERROR=1")
        self.assertNotIn("zookeeper", self.call("ldd", program).stdout)
        self.call(program, "run", "--", "true")
        done = self.call(program, "serve", "--port", "0", "--zookeeper", "127.0.0.1", code=1)
        self.assert_has(done.stderr, "built without", "libzookeeper-mt-dev")


CMAKE = """
cmake_minimum_required(VERSION 3.10)
project(use CXX)
find_package(wdsmock 99 QUIET)
if(wdsmock_FOUND)
  message(FATAL_ERROR "it passes for a later release")
endif()
find_package(wdsmock 1.0 REQUIRED)
add_executable(use use.cpp)
target_link_libraries(use wdsmock::wdsmock wdsmock::wdsclient)
"""
CPLUSPLUS = """
#include <wdsclient.h>
#include <wdsmock.h>

int main() {
    wdsmock_options options = WDSMOCK_OPTIONS_INIT;
    wds_client_options client_options = WDS_CLIENT_OPTIONS_INIT;
    wdsmock *mock;
    wds_client *client;
    return wdsmock_start(&mock, &options, nullptr) ||
           wds_client_new(&client, wdsmock_url(mock), &client_options, nullptr) ||
           wds_server_ready(client, nullptr);
}
"""
