# `make fuzz` runs every target, and `make fuzz-NAME` one. What they find is left in build/fuzz.

FUZZ_SECONDS ?= 300
# For a run of seconds, -O0 saves more in compiling than it loses in fuzzing.
FUZZ_OPTIMISE ?= -O1
FUZZ := $(BUILD)/fuzz
FUZZ_CFLAGS := $(FUZZ_OPTIMISE) -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all -Itests
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ)/%.o,$(filter-out user/cli/%,$(SOURCES)))
FUZZ_WHOLE := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_READERS := $(patsubst tests/runtimes/%/fuzz.c,%,$(wildcard tests/runtimes/*/fuzz.c))
FUZZ_TARGETS := $(FUZZ_WHOLE) $(FUZZ_READERS) $(MACHINES)

$(FUZZ)/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(BASE_FLAGS) $(FUZZ_CFLAGS) -MMD -MP -c -o $@ $<
$(eval $(call extra_inputs,$(FUZZ)))
-include $(FUZZ_OBJECTS:.o=.d) $(wildcard $(FUZZ)/tests/*/*.d $(FUZZ)/tests/runtimes/*/*.d)

$(FUZZ_WHOLE:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/tests/fuzz/%.o
$(FUZZ_READERS:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/tests/runtimes/%/fuzz.o
$(FUZZ_WHOLE:%=$(FUZZ)/%) $(FUZZ_READERS:%=$(FUZZ)/%): $(FUZZ_OBJECTS)
	$(CLANG) -fuse-ld=lld -fsanitize=fuzzer,address,undefined -o $@ $^ $(LDLIBS)

$(MACHINES:%=$(FUZZ)/%): $(FUZZ)/%: tests/fuzz/machine/code.c $(wildcard user/arch/*.[ch] user/arch/*/* \
		user/runtimes/*/*64/*)
	mkdir -p $(FUZZ)/corpus/$*
	$(CLANG) -Iuser/arch/$* -Ibpf/runtimes/$* $(BASE_FLAGS) $(FUZZ_CFLAGS) -fuse-ld=lld \
		-fsanitize=fuzzer -o $@ $< $(wildcard user/arch/*.c) \
		$(filter-out %/counter.c,$(wildcard user/arch/$*/*.c)) \
		$(wildcard user/runtimes/*/$*/*.c)

.PHONY: fuzz fuzz-programs fuzz-seeds $(FUZZ_TARGETS:%=fuzz-%)
fuzz:
	packaging/install-packages build fuzz
	$(MAKE) $(IN_PARALLEL) $(FUZZ_TARGETS:%=fuzz-%)

fuzz-programs: $(FUZZ_TARGETS:%=$(FUZZ)/%)

fuzz-seeds:
	PYTHONPATH=tests/e2e $(PYTHON) -B tests/fuzz/seeds.py $(FUZZ)/corpus

$(FUZZ_TARGETS:%=fuzz-%): fuzz-%: $(FUZZ)/% fuzz-seeds
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -rss_limit_mb=1500 -max_len=8192 \
		-close_fd_mask=2 -artifact_prefix=$<- $(FUZZ_FLAGS) $(FUZZ)/corpus/$* 2>$<.log || \
		{ tail -n 60 $<.log; false; }
	@echo "$*: $$(tail -n 1 $<.log)"
