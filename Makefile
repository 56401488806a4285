# `make` builds build/pybpftrace. docs/development.md lists the other targets.

VERSION := 0.1.0
BUILD := build
PREFIX ?= /usr/local
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
# The tests' own interpreter. They find the ones to trace by themselves.
PYTHON ?= /usr/bin/python3
TORCH_PYTHON ?= python3

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DVERSION=$(VERSION) -Isrc -Iinclude -isystem $(BUILD)/generated \
	-Wa,-I$(BUILD)/generated
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong
SANITIZERS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -D__TARGET_ARCH_x86 -Iinclude -Ivmlinux \
	-Wall -Wno-unused-function $(if $(WERROR),-Werror)
LIBRARIES := -lbpf -lelf -lz -lzstd -l:libcapstone.a -ljansson -lprotobuf-c -levent_extra -levent_core \
	-lncursesw -ltinfo -lsupc++ -lm -pthread

MESSAGES := $(patsubst src/output/proto/%.proto,$(BUILD)/generated/%.pb-c.c,$(wildcard src/output/proto/*))
SOURCES := $(wildcard src/*/*.c) $(MESSAGES)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
GENERATED := $(BUILD)/generated/probes.skel.h $(BUILD)/generated/NOTICES $(MESSAGES)
SANITIZED := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(filter-out src/cli/main.c,$(SOURCES)))
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz-%,$(wildcard tests/fuzz/*.c))
JOBS := -j$(shell nproc)

.PHONY: all static install uninstall deb deps demo test test-gpu bench lint format clean
.DELETE_ON_ERROR:

all: $(BUILD)/pybpftrace

$(BUILD)/pybpftrace: $(OBJECTS)
	$(CC) -flto=auto $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

static: $(BUILD)/pybpftrace-static

$(BUILD)/pybpftrace-static: $(OBJECTS)
	$(CC) -static -s -flto=auto $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(HARDENING) $(INLINING) $(CFLAGS) -MD -MP -c $< -o $@

$(BUILD)/bpf/%.o: bpf/%.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/generated/probes.skel.h: $(BPF_OBJECTS)
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(BUILD)/bpf/probes.o $^
	$(BPFTOOL) gen skeleton $(BUILD)/bpf/probes.o name probes > $@

$(BUILD)/generated/%.pb-c.c: src/output/proto/%.proto
	@mkdir -p $(@D)
	protoc-c -I$(<D) --c_out=$(@D) $<

$(BUILD)/generated/NOTICES: tools/collect-notices docs/LICENSE src/output/html/vendor/LICENSES
	@mkdir -p $(@D)
	tools/collect-notices > $@

# Every event passes through these, so they are inlined into one another.
$(BUILD)/src/resolve/%.o $(BUILD)/src/profile/%.o: INLINING := -flto

# These embed files, which the compiler does not list.
$(BUILD)/src/cli/licenses.o: $(BUILD)/generated/NOTICES
$(BUILD)/src/output/html.o: $(wildcard src/output/html/*.* src/output/html/vendor/*.js)

$(BUILD)/sanitized/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CLANG) $(PROJECT_FLAGS) $(WARNINGS) $(SANITIZERS) -MD -MP -c $< -o $@

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(SANITIZED)
	$(CLANG) $(SANITIZERS) $^ $(LIBRARIES) -lcmocka -o $@

$(FUZZERS): $(BUILD)/fuzz-%: $(BUILD)/sanitized/tests/fuzz/%.o $(SANITIZED)
	$(CLANG) $(SANITIZERS) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

install: $(BUILD)/pybpftrace
	install -D $< "$(DESTDIR)$(PREFIX)/bin/pybpftrace"
	install -D -m 644 docs/pybpftrace.1 "$(DESTDIR)$(PREFIX)/share/man/man1/pybpftrace.1"
	install -D -m 644 tools/package/completion.bash "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/pybpftrace"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -f bin/pybpftrace share/man/man1/pybpftrace.1 share/bash-completion/completions/pybpftrace

deb: $(BUILD)/pybpftrace
	tools/package/make-deb $(VERSION) $(BUILD)

deps:
	tools/install-packages build test

demo:
	tools/install-packages build
	$(MAKE) $(JOBS) all
	tools/demo/run $(BUILD)/pybpftrace

test: deps
	$(MAKE) $(JOBS) all static $(BUILD)/unit-tests $(FUZZERS)
	$(PYTHON) -B -m pytest -c tests/pytest.ini -n 2 tests $(TESTS)

# It builds nothing if the static binary is there, as a machine with a GPU may have no compiler.
test-gpu:
	test -x $(BUILD)/pybpftrace-static || $(MAKE) $(JOBS) static
	$(TORCH_PYTHON) -B tests/gpu/compare_with_profiler.py $(BUILD)/pybpftrace-static

bench: deps
	$(MAKE) $(JOBS) all
	$(PYTHON) -B tools/bench/run.py $(BENCH)

lint: $(GENERATED)
	tools/lint "$(PROJECT_FLAGS) $(WARNINGS)" "$(BPF_FLAGS)"

format:
	tools/lint --format

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(BPF_OBJECTS:.o=.d) $(wildcard $(BUILD)/sanitized/*/*/*.d)
