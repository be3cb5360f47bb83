# Unit tests see the inside. Contract tests link the two libraries, as a user's program does.
TEST_SUPPORT := $(call objects,tests/support)
TEST_OBJECTS := $(call objects,tests/unit tests/contract)
TEST_PROGRAMS := $(patsubst $(BUILD)/obj/%.o,$(BUILD)/%,$(TEST_OBJECTS))
TEST_LIBS = $(SERVER_LIBS) $(CLIENT_LIBS) $(call packages,--libs cmocka)

$(BUILD)/obj/tests/%.o: WARNINGS += -Wno-unused-parameter -Wno-conversion -Wno-missing-field-initializers
# Optimising a test takes longer than it saves.
$(TEST_OBJECTS) $(TEST_SUPPORT): CFLAGS += -O0

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(TEST_SUPPORT) $(SERVER) $(CLIENT) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) $^ $(TEST_LIBS) -o $@

$(BUILD)/tests/contract/%: $(BUILD)/obj/tests/contract/%.o $(TEST_SUPPORT) $(BUILD)/libwdsmock.a $(BUILD)/libwdsclient.a
	@mkdir -p $(@D)
	@$(LINK) $^ $(TEST_LIBS) -o $@

$(BUILD)/tests/unit/test_compare: $(BUILD)/obj/server/grading/compare.o
$(BUILD)/tests/contract/test_no_memory: LDFLAGS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=json_loadb
$(BUILD)/tests/contract/test_sigpipe: LDFLAGS += -Wl,--wrap=curl_easy_perform,--wrap=curl_easy_cleanup

$(BUILD)/locales/tr_TR.ISO-8859-9:
	@mkdir -p $(@D)
	@localedef -i tr_TR -f ISO-8859-9 $@

test-programs: all $(TEST_PROGRAMS) $(BUILD)/locales/tr_TR.ISO-8859-9

# Folders of tests/. Those that are left out need larger tools, and have targets of their own.
SUITES ?= unit contract e2e
RUN_TESTS = BUILD=$(BUILD) SANITIZE=$(SANITIZE) $(PYTHON) tests/run.py $(ONLY)

test:
	@.ci/install build test
	@$(SUBMAKE) test-programs
	@$(RUN_TESTS) $(SUITES:%=--suite %)

test-packaging:
	@.ci/install build test
	@$(SUBMAKE) all
	@$(RUN_TESTS) --suite packaging

.ci/node_modules: .ci/package.json
	@.ci/install node
	npm install --silent --no-audit --ignore-scripts --prefix .ci && touch $@

# Debian has no driver for its Firefox.
build/geckodriver:
	micromamba create -q -y -p $(abspath $@) -c conda-forge geckodriver

test-peers: .ci/node_modules $(if $(shell command -v geckodriver),,build/geckodriver)
	@.ci/install build test peers zookeeper
	@$(SUBMAKE) all
	@$(RUN_TESTS) --suite peers --workers 2

test-zookeeper:
	@.ci/install build test zookeeper
	@$(SUBMAKE) all
	@$(RUN_TESTS) --suite peers $(if $(ONLY),,test_zookeeper)

YARDSTICKS := $(patsubst $(BUILD)/obj/%.o,$(BUILD)/%,$(call objects,tests/bench))
$(BUILD)/tests/bench/%: $(BUILD)/obj/tests/bench/%.o
	@mkdir -p $(@D)
	@$(LINK) $^ $(SERVER_LIBS) -o $@
$(BUILD)/tests/bench/bare_http: $(COMMON)

$(BUILD)/wiremock/node_modules:
	@.ci/install node
	npm install --silent --prefix $(@D) wiremock@3.13.2

bench: $(if $(filter wiremock,$(or $(ONLY),wiremock)),$(BUILD)/wiremock/node_modules)
	@.ci/install build bench
	@$(SUBMAKE) all $(YARDSTICKS)
	@BUILD=$(BUILD) PYTHONPATH=tests/support $(PYTHON) tests/bench/bench.py $(ONLY)

# Each target is linked by clang, with libFuzzer.
FUZZERS := $(patsubst $(BUILD)/obj/%.o,$(BUILD)/%,$(call objects,tests/fuzz))
$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(SERVER) $(COMMON)
	@mkdir -p $(@D)
	@$(LINK) -fsanitize=fuzzer $^ $(SERVER_LIBS) -o $@

fuzzers: $(FUZZERS)

fuzz:
	@.ci/install build test fuzz
	@$(SUBMAKE) fuzzers BUILD=$(BUILD)/fuzz CC=clang CFLAGS="-O1 -g" SANITIZE=fuzzer-no-link,address,undefined
	@FUZZ_SECONDS=$(FUZZ_SECONDS) $(RUN_TESTS) --suite fuzz
