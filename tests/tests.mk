# The tests, the programs that they profile, and the linters.

WORK := $(BUILD)/workloads
WORK_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -Iuser -Iuser/arch/$(ARCH) $(WARNINGS) \
	-Wno-unused-parameter -fomit-frame-pointer -fno-stack-clash-protection
PRELOADS := $(addprefix $(WORK)/,held-loop.so \
	slow-dwarf.so slow-reads.so slow-service.so stepped-clock.so)
WORKLOADS := $(addprefix $(WORK)/,testjit native native-debug-frame native-frame-pointer \
	first.so second.so spin32 with-pid inlined cycles threads locks two-jobs print-version \
	copied-text tableless cold-pages uncharted reloading-bpf chains-nif.so) $(PRELOADS)

$(WORKLOADS): tests/workloads/control.h | $(WORK)
$(WORK):
	mkdir -p $@

$(WORK)/testjit: $(addprefix tests/workloads/testjit/,emit.c emit.h log.c log.h main.c $(ARCH).c) \
		user/arch/$(ARCH)/counter.c
	$(CC) $(WORK_FLAGS) -o $@ $(filter %.c,$^)
$(WORK)/native-debug-frame: WORK_FLAGS += -g -gz -fno-asynchronous-unwind-tables
$(WORK)/native-frame-pointer: WORK_FLAGS += -fno-omit-frame-pointer -fno-asynchronous-unwind-tables
$(filter $(WORK)/native%,$(WORKLOADS)): tests/workloads/native.c
	$(CC) $(WORK_FLAGS) -o $@ tests/workloads/native.c -pthread -ldl
$(WORK)/%.so: tests/workloads/plugin.c
	$(CC) $(WORK_FLAGS) -shared -fPIC -DNAME=$*_work -o $@ $<
$(PRELOADS): $(WORK)/%.so: tests/workloads/%.c
	$(CC) $(WORK_FLAGS) -shared -fPIC -o $@ $<
$(WORK)/chains-nif.so: tests/runtimes/erlang/workloads/chains-nif.c
	$(CC) $(WORK_FLAGS) -Itests/workloads -shared -fPIC -o $@ $<
$(WORK)/inlined: WORK_FLAGS += -g -gz
$(WORK)/tableless: WORK_FLAGS += -fno-asynchronous-unwind-tables
$(WORK)/uncharted: WORK_FLAGS += -fno-omit-frame-pointer
$(addprefix $(WORK)/,with-pid inlined two-jobs print-version copied-text tableless uncharted \
		reloading-bpf): $(WORK)/%: tests/workloads/%.c
	$(CC) $(WORK_FLAGS) -o $@ $<
$(WORK)/cold-pages: tests/workloads/cold-pages.c
	$(CC) $(WORK_FLAGS) -o $@ $< -pthread
$(WORK)/cycles $(WORK)/threads $(WORK)/locks: $(WORK)/%: tests/workloads/waiting/%.c
	$(CC) $(WORK_FLAGS) -o $@ $< -pthread
$(WORK)/spin32: tests/workloads/spin32.S
	$(CC) -m32 -nostdlib -static -o $@ tests/workloads/spin32.S

# Everything again under ASan and UBSan, for the unit tests and one case of each end-to-end test.
SAN := $(BUILD)/sanitized
# -Og compiles in half the time of -O1, and -g1 has the lines that a sanitizer's report needs.
SAN_FLAGS := -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
SAN_OBJECTS := $(SOURCES:%.c=$(SAN)/%.o)
UNIT_TESTS := $(patsubst %.c,$(SAN)/%,$(wildcard tests/unit/*_test.c tests/runtimes/*/*_test.c))

$(SAN)/tests/%.o: SAN_FLAGS += -Wno-unused-parameter -Itests
$(SAN)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(SAN_FLAGS) -MMD -MP -c -o $@ $<
$(eval $(call extra_inputs,$(SAN)))
-include $(SAN_OBJECTS:.o=.d) $(UNIT_TESTS:=.d) $(wildcard $(SAN)/tests/e2e/*.d)

$(SAN)/jitprof: $(SAN_OBJECTS)
	$(CC) $(SAN_FLAGS) -o $@ $^ $(LDLIBS)
$(SAN)/libjitprof.a: $(filter-out $(SAN)/user/cli/%,$(SAN_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^
$(UNIT_TESTS): %: %.o $(SAN)/libjitprof.a
	$(CC) $(SAN_FLAGS) -o $@ $^ $(LDLIBS) -lcmocka

UNIT_TESTS += $(SAN)/dotnet_on_arm64
$(SAN)/dotnet_on_arm64: tests/runtimes/dotnet/arm64/unwinding.c user/arch/arm64/cfi_rule.c \
		user/runtimes/dotnet/arm64/unwind_info.c
	@mkdir -p $(@D)
	$(CC) -Iuser/arch/arm64 -Itests $(BASE_FLAGS) -Wno-unused-parameter $(SAN_FLAGS) -o $@ $^ -lcmocka

COMPARERS := $(addprefix $(BUILD)/compare_,cfi inlining layout names)

$(COMPARERS) $(addprefix $(BUILD)/compare_,go inference): $(BUILD)/%: tests/e2e/%.c \
		$(filter-out $(BUILD)/user/cli/%,$(OBJECTS))
	$(CC) $(BASE_FLAGS) $(CFLAGS) -Wno-unused-parameter -o $@ $^ $(LDLIBS)
# An optimised one takes as long to link as jitprof does, so only the long runs have it.
SAN_COMPARERS := $(addprefix $(SAN)/compare_,inference inlining names)
$(SAN_COMPARERS): $(SAN)/%: $(SAN)/tests/e2e/%.o $(SAN)/libjitprof.a
	$(CC) $(SAN_FLAGS) -o $@ $^ $(LDLIBS)

# jitprof with another sampler: tests/e2e/recordings.py drives these. One includes the real sampler.
REPLAY_FLAGS := -Itests -Wno-unused-parameter -U_FORTIFY_SOURCE
$(BUILD)/recorder $(BUILD)/replayer: $(BUILD)/%: tests/replay/%.c user/sampler/sampler.c \
		$(filter-out %/sampler/sampler.o,$(OBJECTS))
	$(CC) $(BASE_FLAGS) $(CFLAGS) $(REPLAY_FLAGS) -o $@ $< $(filter %.o,$^) $(LDLIBS)
$(SAN)/replayer: tests/replay/replayer.c $(filter-out %/sampler/sampler.o,$(SAN_OBJECTS))
	$(CC) $(BASE_FLAGS) $(SAN_FLAGS) $(REPLAY_FLAGS) -o $@ $^ $(LDLIBS)

# Debian's, which sees Debian's modules whatever else is on PATH.
PYTHON := /usr/bin/python3
# -B would not reach the workers, which would leave files of root's in the tree.
PYTEST := PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -rfEs -p no:cacheprovider $(PYTEST_FLAGS)
# How many end-to-end tests run at once. With 0, pytest runs them in its own process.
WORKERS ?= 2
E2E := tests/e2e tests/runtimes

.PHONY: demo test test-programs test-unit test-e2e test-sanitized test-v8 test-vm test-builds lint lint-machine \
	test-agent test-cpython test-dotnet test-erlang test-go test-hotspot test-lateness test-php test-ruby test-services test-unwinding \
	other-build recordings

demo:
	packaging/install-packages build demo
	$(MAKE) $(IN_PARALLEL) all && $(GIVE_BACK)
	tests/workloads/run-demo $(BUILD)/jitprof jitprof-demo.html

test:
	packaging/install-packages build test
	$(MAKE) $(IN_PARALLEL) test-programs && $(GIVE_BACK)
	$(MAKE) --no-print-directory -j1 test-unit test-sanitized
	$(PYTEST) -n $(WORKERS) --cases others $(E2E)

test-programs: all $(SAN)/jitprof $(SAN)/replayer $(UNIT_TESTS) $(WORKLOADS) $(SAN_COMPARERS) \
	$(filter-out %/compare_inlining %/compare_names,$(COMPARERS))

test-unit: $(UNIT_TESTS)
	set -e; for test in $^; do $$test; done

test-e2e: test-programs
	$(PYTEST) -n $(WORKERS) $(E2E)

test-sanitized: test-programs
	JITPROF=$(abspath $(SAN)/jitprof) $(PYTEST) -n $(WORKERS) --cases sanitized $(E2E)

# Each is a folder that tests/install-runtimes makes, or the path of a node.
NODES ?= nodejs18 nodejs20 nodejs22 nodejs24 nodejs25 nodejs26

test-v8: all $(COMPARERS)
	packaging/install-packages build test
	tests/install-runtimes --nodes
	JITPROF_NODES="$(NODES)" $(PYTEST) -rP $(addprefix tests/runtimes/v8/test_v8,.py _offsets.py _async.py)

# Each is a folder that tests/install-runtimes makes, or the path of a python.
PYTHONS ?= $(PYTHON) $(addprefix python3.,9 10 11 12 13 14 15 13t 14t)

test-cpython: all $(COMPARERS)
	packaging/install-packages build test
	tests/install-runtimes --pythons
	JITPROF_PYTHONS="$(PYTHONS)" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/cpython/test_cpython.py
	JITPROF_GREENLETS="$(PYTHON) gevent" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/cpython/test_greenlets.py
	JITPROF_PYTHONS="$(PYTHONS)" JITPROF_GREENLETS="$(PYTHON) gevent python-servers" \
		JITPROF_SERVERS=python-servers $(PYTEST) -n $(WORKERS) -rP \
		$(addprefix tests/runtimes/cpython/test_,tasks.py waits.py)

# Each is a folder that tests/install-runtimes makes, the path of a php, or that on PATH.
PHPS ?= php8.1 system php8.5

test-php: all
	packaging/install-packages build test wide php
	tests/install-runtimes --phps
	JITPROF_PHPS="$(PHPS)" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/php/test_php.py

# Each is a folder that tests/install-runtimes makes, the path of a ruby, or that on PATH.
RUBIES ?= system $(addprefix ruby,3.1 3.2 3.3 3.4 4.0)

test-ruby: all
	packaging/install-packages build test wide
	tests/install-runtimes --rubies
	JITPROF_RUBIES="$(RUBIES)" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/ruby

JDKS ?= 8 9 10 11 17 20 21 22 23 24 25 26

test-hotspot: all $(COMPARERS)
	packaging/install-packages build test
	tests/install-runtimes --jdks
	JITPROF_JDKS="$(JDKS)" $(PYTEST) -n $(WORKERS) -rP \
		tests/runtimes/hotspot/test_hotspot.py tests/runtimes/hotspot/test_locks.py

DOTNETS ?= 8 9 10

test-dotnet: all $(COMPARERS)
	packaging/install-packages build test
	tests/install-runtimes --dotnets
	JITPROF_DOTNETS="$(DOTNETS)" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/dotnet

# Each is a folder that tests/install-runtimes makes, or "system" for that on PATH.
ERLANGS ?= system erlang25 erlang26 erlang27 erlang28 erlang29

test-erlang: all $(WORKLOADS)
	packaging/install-packages build test wide elixir
	tests/install-runtimes --erlangs
	JITPROF_ERLANGS="$(ERLANGS)" $(PYTEST) -n $(WORKERS) -rP tests/runtimes/erlang

# Replaces those in tests/runtimes/*/recordings, or only ONLY. They must hold none of this tree's paths.
recordings: $(BUILD)/recorder $(BUILD)/replayer $(WORK)/chains-nif.so
	set -e; for group in --nodes --jdks --dotnets --pythons --phps --rubies --erlangs; do tests/install-runtimes $$group; done
	unshare --mount sh -c 'mount --bind $(BUILD)/runtimes /opt && env -i PATH=/usr/bin:/bin \
		JITPROF_RUNTIMES=/opt JITPROF_REPLAY_TOOLS=$(abspath $(BUILD)) $(PYTHON) -B \
		tests/e2e/make_recordings.py $(ONLY)'

test-agent: all $(WORKLOADS)
	packaging/install-packages build test
	tests/install-runtimes --jdks
	JITPROF_JDKS="$(JDKS)" $(PYTEST) -n $(WORKERS) tests/runtimes/hotspot/test_jvm.py

test-lateness: all $(WORKLOADS)
	packaging/install-packages build test wide
	set -e; for group in '' --nodes --jdks --pythons --dotnets --rubies --erlangs; do tests/install-runtimes $$group; done
	JITPROF_LATENESS=1 $(PYTEST) -n $(WORKERS) -rP tests/e2e/test_lateness.py

test-go: all $(BUILD)/compare_go
	packaging/install-packages build test wide
	tests/install-runtimes --go
	$(PYTEST) -n $(WORKERS) -rP tests/e2e/go_tables.py

test-unwinding: all $(SAN)/compare_inference
	packaging/install-packages build test wide unwinding
	$(PYTEST) -n $(WORKERS) -rP tests/e2e/without_tables.py

test-services: all
	packaging/install-packages build test services
	tests/install-runtimes
	$(PYTEST) -n $(WORKERS) -rP tests/e2e/services.py

# Series of Debian's kernels, and those of them that get only the first few cases.
KERNELS ?= 6.1 6.12
BRIEF_KERNELS ?=
GUEST_PROGRAMS := $(addprefix $(WORK)/,testjit threads cold-pages)

test-vm:
	packaging/install-packages build builds fuzz vm
	$(MAKE) $(IN_PARALLEL) all other-build $(GUEST_PROGRAMS)
	tests/vm/fetch-kernels $(BUILD)/vm $(KERNELS)
	cp $(BUILD)/other/jitprof $(BUILD)/vm/jitprof-clang-19
	tests/vm/make-image $(BUILD)/vm $(BUILD)/jitprof $(BUILD)/vm/jitprof-clang-19 \
		$(GUEST_PROGRAMS) /usr/bin/setpriv /usr/bin/setarch
	$(GIVE_BACK)
	JITPROF_KERNELS="$(KERNELS)" JITPROF_BRIEF_KERNELS="$(BRIEF_KERNELS)" PYTHONPATH=tests/e2e \
		$(PYTEST) tests/vm

# The other compilers, and a machine with no JDK.
# clang has compiled the rest for the fuzzers, so only cli/ and what embeds a file are built again.
OTHER_SOURCES := $(sort $(wildcard user/cli/*.c) $(shell grep -lE 'EMBED|skel\.h' $(SOURCES)))
OTHER_SHARED := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(filter-out $(OTHER_SOURCES),$(SOURCES)))

other-build: $(OTHER_SHARED)
	$(MAKE) --no-print-directory BUILD=$(BUILD)/other CC=clang CLANG=clang-19 JDK= \
		CFLAGS='-O0 -flto=auto' LDFLAGS='-fuse-ld=lld -fsanitize=address,undefined' \
		OBJECTS='$(OTHER_SOURCES:%.c=$(BUILD)/other/%.o) $(OTHER_SHARED)' all

# These lean most on the BPF program.
OTHER_TESTS := tests/e2e/without_jdk.py $(addprefix tests/e2e/test_native.py::test_, \
	a_target_with_no_jit_data_is_profiled_natively kernel_frames_follow_the_user_stack \
	later_threads_are_sampled_and_can_be_kept_apart exec_starts_afresh)

test-builds:
	packaging/install-packages builds fuzz
	$(MAKE) $(IN_PARALLEL) test-programs other-build
	JITPROF=$(abspath $(BUILD)/other/jitprof) $(PYTEST) $(OTHER_TESTS)

lint: $(SKELETON)
	tests/lint "$(BPF_FLAGS)" $(BASE_FLAGS) $(JDK_FLAGS) -Itests -Itests/workloads
	set -e; for machine in $(MACHINES); do $(MAKE) --no-print-directory ARCH=$$machine lint-machine; done

lint-machine: | $(CROSS_LIBRARIES)
	clang-tidy --quiet bpf/sampler.bpf.c -- $(BPF_FLAGS)
	tests/tidy user/arch/$(ARCH)/*.c user/runtimes/*/$(ARCH)/*.c tests/workloads/testjit/$(ARCH).c \
		-- $(BASE_FLAGS) --target=$(GNU_MACHINE) $(SYSROOT:%=--sysroot=%)
