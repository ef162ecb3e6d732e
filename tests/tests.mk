# The tests, the programs that they profile, and the linters.

WORK := $(BUILD)/workloads
WORK_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -Iuser $(WARNINGS) -Wno-unused-parameter \
	-fomit-frame-pointer -fno-stack-clash-protection
WORKLOADS := $(addprefix $(WORK)/,testjit native native-debug-frame native-frame-pointer \
	first.so second.so spin32)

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
$(WORK)/spin32: tests/workloads/spin32.S
	$(CC) -m32 -nostdlib -static -o $@ tests/workloads/spin32.S

.PHONY: workloads
workloads: $(WORKLOADS)
