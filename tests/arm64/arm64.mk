# The tests of arm64, which run under QEMU on another machine.

.PHONY: test-arm64 test-arm64-short arm64-short-programs arm64-programs

ARM64_PYTEST := PYTHONPATH=tests/e2e $(PYTEST)

test-arm64:
	packaging/install-packages build cross-arm64 arm64 arm64-wide
	$(MAKE) $(IN_PARALLEL) all && $(MAKE) $(IN_PARALLEL) ARCH=arm64 arm64-programs
	$(MAKE) --no-print-directory ARCH=arm64 deb
	$(GIVE_BACK)
	$(ARM64_PYTEST) -n $(WORKERS) --dist loadfile -rP tests/arm64

test-arm64-short:
	packaging/install-packages build cross-arm64 arm64
	$(MAKE) $(IN_PARALLEL) ARCH=arm64 arm64-short-programs && $(GIVE_BACK)
	$(ARM64_PYTEST) -m short tests/arm64

# The rest is for the make that those two start.
ifeq ($(CROSS_TOOLS),cross-arm64)
GUEST := $(BUILD)/guest
GUEST_WORKLOADS := $(addprefix $(WORK)/,testjit native native-signed native-bare \
	native-frame-pointer cycles locks tableless)
GUEST_SOURCES := $(addprefix tests/,workloads/traces.lua workloads/waiting workloads/services/planted.ru \
	$(addprefix runtimes/v8/workloads/,brief-calls.js control.js families.js inlining.js kinds.js) \
	$(addprefix runtimes/cpython/workloads/,awaits.py ballast.py calls.py hot.py \
		stopwatch.py waits.py) \
	$(addprefix runtimes/php/workloads/,chains.php control.php) \
	$(addprefix runtimes/ruby/workloads/,brief.rb chains.rb churn.rb control.rb shop.rb))
JAVA_SOURCES := tests/runtimes/hotspot/workloads
UNPACK := APT_CONFIG=$(CROSS_APT) packaging/unpack-packages

$(WORK)/native-signed: WORK_FLAGS += -mbranch-protection=standard
$(WORK)/native-bare: WORK_FLAGS += -mbranch-protection=pac-ret+b-key -fno-unwind-tables \
	-fno-asynchronous-unwind-tables
$(WORK)/native-frame-pointer $(WORK)/tableless: WORK_FLAGS += -fno-unwind-tables
$(WORK)/native-signed $(WORK)/native-bare: tests/workloads/native.c | $(WORK)
	$(CC) $(WORK_FLAGS) -o $@ $< -pthread -ldl
$(GUEST_WORKLOADS) $(WORK)/chains-nif.so: | $(CROSS_LIBRARIES)

GUEST_GO := $(WORK)/hot-go $(WORK)/calls-c-go
$(GUEST_GO): $(WORK)/%-go: tests/workloads/%.go | $(CROSS_LIBRARIES)
	GOARCH=arm64 CGO_ENABLED=1 CC='$(CC)' GOCACHE=$(abspath $(GUEST)/go-cache) \
		go build $(if $(filter hot,$*),-ldflags='-s -w') -o $@ $<

$(GUEST)/classes: $(wildcard $(JAVA_SOURCES)/java/*) $(JAVA_SOURCES)/Hot.java \
		tests/workloads/waiting/Cycles.java
	rm -rf $@ && javac -d $@ $^

$(GUEST)/vmlinuz-6.1: | $(CROSS_APT)
	APT_CONFIG=$(CROSS_APT) FLAVOUR=cloud-arm64 tests/vm/fetch-kernels $(GUEST) 6.1
$(GUEST)/vmlinuz-6.12: | $(GUEST)/vmlinuz-6.1
	APT_CONFIG=$(CROSS_APT) FLAVOUR=arm64-16k tests/vm/fetch-kernels $(GUEST) 6.12

$(GUEST)/base.complete: | $(CROSS_APT)
	$(UNPACK) $(GUEST)/base busybox-static libbpf1 libcapstone4 libdw1 libjson-c5 && touch $@
$(GUEST)/runtimes.complete: | $(CROSS_APT)
	$(UNPACK) $(GUEST)/runtimes default-jre-headless luajit nodejs php-cli python3 \
		$$(packaging/install-packages --list rails) && touch $@

$(GUEST)/base.cpio: $(GUEST)/base.complete tests/arm64/init $(BUILD)/jitprof $(GUEST_WORKLOADS)
	tests/arm64/make-image $@ $(GUEST)/base $(BUILD)/jitprof $(GUEST_WORKLOADS)
$(GUEST)/runtimes.cpio: $(GUEST)/runtimes.complete $(GUEST)/base.cpio $(GUEST)/classes $(GUEST_GO) \
		$(GUEST_SOURCES)
	tests/arm64/make-image $@ $(GUEST)/runtimes $(GUEST)/classes $(GUEST_GO) $(GUEST_SOURCES) \
		$(JAVA_SOURCES)/java
	cat $(GUEST)/base.cpio >>$@

$(GUEST)/erlang.complete: | $(CROSS_APT)
	$(UNPACK) $(GUEST)/erlang erlang-base elixir && touch $@
$(GUEST)/beams: $(addprefix tests/runtimes/erlang/workloads/,chains.erl churn.erl shop.exs) \
		$(WORK)/chains-nif.so
	rm -rf $@ && mkdir $@ && erlc -o $@ $(filter %.erl,$^) && cp $(filter-out %.erl,$^) $@
$(GUEST)/erlang.cpio: $(GUEST)/erlang.complete $(GUEST)/base.cpio $(GUEST)/beams
	tests/arm64/make-image $@ $(GUEST)/erlang $(GUEST)/beams
	cat $(GUEST)/base.cpio >>$@

arm64-short-programs: $(GUEST)/vmlinuz-6.1 $(GUEST)/base.cpio
arm64-programs: arm64-short-programs $(GUEST)/vmlinuz-6.12 $(GUEST)/runtimes.cpio \
	$(GUEST)/erlang.cpio $(BUILD)/compare_cfi $(BUILD)/compare_inference
endif
