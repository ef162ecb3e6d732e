# The tests, the programs that they profile, and the linters.

WORK := $(BUILD)/workloads
WORK_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -Iuser $(WARNINGS) -Wno-unused-parameter \
	-fomit-frame-pointer -fno-stack-clash-protection
WORKLOADS := $(addprefix $(WORK)/,testjit native native-debug-frame native-frame-pointer \
	first.so second.so slow-service.so spin32 with-pid inlined)

$(WORKLOADS): tests/workloads/control.h | $(WORK)
$(WORK):
	mkdir -p $@

$(WORK)/testjit: $(wildcard tests/workloads/testjit/*)
	$(CC) $(WORK_FLAGS) -o $@ $(filter %.c,$^)
$(WORK)/native-debug-frame: WORK_FLAGS += -g -gz -fno-asynchronous-unwind-tables
$(WORK)/native-frame-pointer: WORK_FLAGS += -fno-omit-frame-pointer -fno-asynchronous-unwind-tables
$(filter $(WORK)/native%,$(WORKLOADS)): tests/workloads/native.c
	$(CC) $(WORK_FLAGS) -o $@ tests/workloads/native.c -pthread -ldl
$(WORK)/%.so: tests/workloads/plugin.c
	$(CC) $(WORK_FLAGS) -shared -fPIC -DNAME=$*_work -o $@ $<
$(WORK)/slow-service.so: tests/workloads/slow-service.c
	$(CC) $(WORK_FLAGS) -shared -fPIC -o $@ $<
$(WORK)/inlined: WORK_FLAGS += -g -gz
$(WORK)/with-pid $(WORK)/inlined: $(WORK)/%: tests/workloads/%.c
	$(CC) $(WORK_FLAGS) -o $@ $<
$(WORK)/spin32: tests/workloads/spin32.S
	$(CC) -m32 -nostdlib -static -o $@ tests/workloads/spin32.S

# Everything again under ASan and UBSan, for the unit tests and for a second end-to-end run.
SAN := $(BUILD)/sanitized
SAN_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
SAN_OBJECTS := $(SOURCES:%.c=$(SAN)/%.o)
UNIT_TESTS := $(patsubst %.c,$(SAN)/%,$(wildcard tests/unit/*_test.c))

$(SAN)/tests/%.o: SAN_FLAGS += -Wno-unused-parameter
$(SAN)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(SAN_FLAGS) -MMD -MP -c -o $@ $<
$(eval $(call extra_inputs,$(SAN)))
-include $(SAN_OBJECTS:.o=.d) $(UNIT_TESTS:=.d)

$(SAN)/jitprof: $(SAN_OBJECTS)
	$(CC) $(SAN_FLAGS) -o $@ $^ $(LDLIBS)
$(SAN)/libjitprof.a: $(filter-out $(SAN)/user/cli/%,$(SAN_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^
$(UNIT_TESTS): %: %.o $(SAN)/libjitprof.a
	$(CC) $(SAN_FLAGS) -o $@ $^ $(LDLIBS) -lcmocka

$(BUILD)/compare_cfi: tests/e2e/compare_cfi.c $(filter-out $(BUILD)/user/cli/%,$(OBJECTS))
	$(CC) $(BASE_FLAGS) $(CFLAGS) -Wno-unused-parameter -o $@ $^ $(LDLIBS)

# Debian's, which sees Debian's modules whatever else is on PATH.
PYTHON := /usr/bin/python3
PYTEST := $(PYTHON) -B -m pytest -q -rs -p no:cacheprovider $(PYTEST_FLAGS)

.PHONY: demo test test-programs test-unit test-e2e test-sanitized test-vm test-builds lint

demo:
	packaging/install-packages build demo
	$(MAKE) $(IN_PARALLEL) all && $(GIVE_BACK)
	tests/workloads/run-demo $(BUILD)/jitprof jitprof-demo.html

test:
	packaging/install-packages build test
	$(MAKE) $(IN_PARALLEL) test-programs && $(GIVE_BACK)
	$(MAKE) --no-print-directory -j1 test-unit test-e2e

test-programs: all $(UNIT_TESTS) $(WORKLOADS) $(BUILD)/compare_cfi

test-unit: $(UNIT_TESTS)
	set -e; for test in $^; do $$test; done

test-e2e: test-programs
	$(PYTEST) tests/e2e

test-sanitized: test-programs $(SAN)/jitprof
	JITPROF=$(abspath $(SAN)/jitprof) $(PYTEST) -m 'not optimised' tests/e2e --one-case

test-vm:
	packaging/install-packages build vm
	$(MAKE) $(IN_PARALLEL) all $(WORK)/testjit
	tests/vm/make-image $(BUILD)/vm $(BUILD)/jitprof $(WORK)/testjit /usr/bin/setpriv
	$(GIVE_BACK)
	PYTHONPATH=tests/e2e $(PYTEST) tests/vm

# The other compilers, and a machine with no JDK.
test-builds: test-programs
	packaging/install-packages builds
	$(MAKE) $(IN_PARALLEL) BUILD=$(BUILD)/other CC=clang CLANG=clang-19 JDK= all
	JITPROF=$(abspath $(BUILD)/other/jitprof) $(PYTEST) tests/e2e/without_jdk.py \
		tests/e2e/test_native.py

lint: $(SKELETON)
	tests/lint "$(BPF_FLAGS)" $(BASE_FLAGS) $(JDK_FLAGS)
