# make          builds the programs and libraries into build/, and installs nothing
# make run      serves on port 2807; ARGS="--port 0 ..." passes flags
# make test     runs the tests; ONLY=word picks those whose name has it
# make test-packaging  tests an installed copy, the source archive and the recipe for a new field
# make test-peers  tests against .NET, a browser, nginx, ZooKeeper, pytest, vitest and OpenAPI tools
# make test-zookeeper  only those against ZooKeeper
# make fuzz     fuzzes each parser briefly; FUZZ_SECONDS=300 for longer
# make bench    measures against nginx and WireMock; ONLY=word picks measures, and
#               BASELINE=path/to/wdsmock measures another build beside this one
# make lint     formatters, linters and type checkers; THOROUGH=1 analyses more paths
# make image    builds the container image and tests it
# make install  into PREFIX (/usr/local) under DESTDIR; also uninstall
# make deb      makes a Debian package in build/, and make dist a source archive
# run, the tests, fuzz, bench, lint, image and deb first install whatever packages they lack.

VERSION := 1.0.0
ABI := 1
BUILD ?= build
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
OBJCOPY ?= objcopy
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory $(JOBS)

SERVER_PACKAGES := libmicrohttpd sqlite3 jansson expat gumbo yaml-0.1 zlib libidn2
CLIENT_PACKAGES := libcurl jansson expat
packages = $(shell $(PKG_CONFIG) --silence-errors $1 2>/dev/null)
SERVER_LIBS = $(call packages,--libs $(SERVER_PACKAGES)) $(if $(ZOOKEEPER),-lzookeeper_mt) -lm -pthread
CLIENT_LIBS = $(call packages,--libs $(CLIENT_PACKAGES)) -lm -pthread

# Apache's ZooKeeper client is optional, and has no pkg-config file. ZOOKEEPER= leaves it out.
ZOOKEEPER := $(shell echo 'int main(void) { return zoo_set_servers_resolution_delay(0, 0); }' | \
	$(CC) $(CPPFLAGS) -include zookeeper/zookeeper.h -xc - $(LDFLAGS) -lzookeeper_mt -o /dev/null \
	2>/dev/null && echo yes)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wformat=2 -Wno-format-nonliteral -Wundef $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
C_OPTIONS := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -DPROJECT_VERSION='"$(VERSION)"' -I. -Icontract \
	$(if $(ZOOKEEPER),-DHAVE_ZOOKEEPER -DTHREADED) \
	$(foreach name,$(sort $(SERVER_PACKAGES) $(CLIENT_PACKAGES)),$(call packages,--cflags $(name)))
COMPILE = $(CC) $(C_OPTIONS) $(WARNINGS) -fPIC -fvisibility=hidden -fno-strict-aliasing -pthread \
	$(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(shell find $1 -name '*.c')))
PROGRAM := $(call objects,util/program)
COMMON := $(filter-out $(PROGRAM),$(call objects,util contract))
SERVER_CLI := $(call objects,server/cli server/grading) $(PROGRAM)
CLIENT_CLI := $(call objects,client/cli) $(PROGRAM)
SERVER := $(filter-out $(SERVER_CLI),$(call objects,server db))
CLIENT := $(filter-out $(CLIENT_CLI),$(call objects,client))
LIBRARIES := $(foreach name,wdsmock wdsclient,$(BUILD)/lib$(name).a $(BUILD)/lib$(name).so)

.PHONY: all run test test-packaging test-peers test-zookeeper test-programs bench fuzz fuzzers lint format image clean always
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/wdsmock $(BUILD)/wdsclient $(LIBRARIES)

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/obj
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -MMD -MP -c $< -o $@
	@sed -n 's|^EMBED(.*"\(.*\)");|$@: \1\n\1:|p' $< >>$(@:.o=.d)

# The one file that knows the ZooKeeper client is compiled again when that comes or goes.
$(BUILD)/obj/server/smoothcrawler/zookeeper/session.o: $(BUILD)/obj/has-zookeeper
$(BUILD)/obj/has-zookeeper: always | $(BUILD)/obj
	@test "$$(cat $@ 2>&1)" = "$(ZOOKEEPER)" || echo "$(ZOOKEEPER)" >$@

$(BUILD)/obj:
	@$(PKG_CONFIG) --exists $(SERVER_PACKAGES) || \
		{ echo "Libraries are missing; .ci/install build installs them."; exit 1; }
	@mkdir -p $@

$(BUILD)/wdsmock: $(SERVER_CLI) $(SERVER) $(COMMON)
	@echo "LD $@"
	@$(LINK) $^ $(SERVER_LIBS) -o $@

$(BUILD)/wdsclient: $(CLIENT_CLI) $(CLIENT) $(COMMON)
	@echo "LD $@"
	@$(LINK) $^ $(CLIENT_LIBS) -o $@

# Each library is one object in which only its public names are global. So nothing can clash with
# the host's names, and one program can link both, though each has a copy of util/ and contract/.
$(BUILD)/obj/wdsmock.o: $(SERVER) $(COMMON)
$(BUILD)/obj/wdsclient.o: $(CLIENT) $(COMMON)
$(BUILD)/obj/wdsmock.o $(BUILD)/obj/wdsclient.o:
	@$(LD) -r $^ -o $@
	@$(OBJCOPY) --wildcard --keep-global-symbol='$(if $(findstring mock,$(@F)),wdsmock,wds)_*' $@

$(BUILD)/lib%.a: $(BUILD)/obj/%.o
	@echo "AR $@"
	@rm -f $@ && $(AR) rcs $@ $<

$(BUILD)/lib%.so: $(BUILD)/obj/%.o
	@echo "LD $@"
	@$(LINK) -shared -Wl,-soname,$(@F).$(ABI) $< \
		$(if $(findstring mock,$*),$(SERVER_LIBS),$(CLIENT_LIBS)) -o $@.$(VERSION)
	@ln -sf $(@F).$(VERSION) $@.$(ABI) && ln -sf $(@F).$(ABI) $@

run:
	@.ci/install build
	@$(SUBMAKE) $(BUILD)/wdsmock $(BUILD)/wdsclient
	@exec $(BUILD)/wdsmock serve $(ARGS)

include install.mk
include tests/tests.mk

lint: .ci/node_modules
	@.ci/install build test lint
	@.ci/lint $(C_OPTIONS)

format:
	@.ci/install lint
	clang-format -i $$(find . -name '*.[ch]' -not -path './build/*' -not -path '*/node_modules/*')

image:
	@.ci/image

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
