# `make bench BENCH=...` takes the names of tables, or of single parts; see run.py.

BENCH ?= speed accuracy
BENCH_BUILD := $(BUILD)/bench
BENCH_PROGRAMS := $(addprefix $(BENCH_BUILD)/,big-dump gaps peer peer.bpf.o)

$(BENCH_BUILD)/gaps: WORK_FLAGS += -fno-omit-frame-pointer
$(BENCH_BUILD)/peer: BENCH_LIBS := -lbpf
$(BENCH_BUILD)/%: tests/bench/%.c tests/workloads/control.h
	@mkdir -p $(@D)
	$(CC) $(WORK_FLAGS) -o $@ $< $(BENCH_LIBS)
$(BENCH_BUILD)/peer.bpf.o: tests/bench/peer.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

.PHONY: bench
bench:
	packaging/install-packages build test wide
	$(MAKE) $(IN_PARALLEL) all $(WORKLOADS) $(BENCH_PROGRAMS) && $(GIVE_BACK)
	PYTHONPATH=tests/e2e $(PYTHON) -B tests/bench/run.py $(BENCH)
