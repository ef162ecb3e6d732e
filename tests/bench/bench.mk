# `make bench BENCH=...` takes the names of suites, or of single parts; see run.py.
# settings.py has its other variables.

BENCH ?= targets speed accuracy
BENCH_BUILD := $(BUILD)/bench
BENCH_PROGRAMS := $(addprefix $(BENCH_BUILD)/,big-dump gaps peer peer.bpf.o)
# The commit of 0.2.0, which every cost is compared with.
RELEASE := 6e54382092d4
RELEASE_TREE := $(BENCH_BUILD)/release-$(RELEASE)

$(BENCH_BUILD)/gaps: WORK_FLAGS += -fno-omit-frame-pointer
$(BENCH_BUILD)/peer: BENCH_LIBS := -lbpf
$(BENCH_BUILD)/%: tests/bench/%.c tests/workloads/control.h
	@mkdir -p $(@D)
	$(CC) $(WORK_FLAGS) -o $@ $< $(BENCH_LIBS)
$(BENCH_BUILD)/peer.bpf.o: tests/bench/peer.bpf.c
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(RELEASE_TREE)/build/jitprof:
	mkdir -p $(RELEASE_TREE)
	git archive -o $(RELEASE_TREE)/source.tar $(RELEASE)
	tar -xf $(RELEASE_TREE)/source.tar -C $(RELEASE_TREE)
	$(MAKE) -C $(RELEASE_TREE) BUILD=build all

.PHONY: bench bench-release
bench:
	packaging/install-packages build test wide bench
	$(MAKE) $(IN_PARALLEL) all $(WORKLOADS) $(BENCH_PROGRAMS) $(RELEASE_TREE)/build/jitprof
	$(GIVE_BACK)
	JITPROF_RELEASE=$(abspath $(RELEASE_TREE))/build/jitprof PYTHONPATH=tests/e2e \
		$(PYTHON) -B tests/bench/run.py $(BENCH)

bench-release: BENCH = programs speed
bench-release: export PEERS = 0
bench-release: bench
