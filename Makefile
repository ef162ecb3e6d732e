# `make` builds build/jitprof. docs/internals/development.md lists the other targets.

# Each is the name of a folder in user/arch, bpf and vmlinux.
MACHINES := $(patsubst user/arch/%/machine.mk,%,$(wildcard user/arch/*/machine.mk))
NATIVE_ARCH := $(subst aarch64,arm64,$(shell uname -m))
ARCH := $(NATIVE_ARCH)
ifeq ($(filter $(ARCH),$(MACHINES)),)
$(error jitprof has not been ported to $(ARCH); docs/internals/architecture.md lists the files to add)
endif
include user/arch/$(ARCH)/machine.mk

ifeq ($(ARCH),$(NATIVE_ARCH))
BUILD := build
else
include packaging/cross.mk
endif
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g -flto=auto
# Any JDK will do: only its headers are used.
JDK ?= $(patsubst %/include/jvmti.h,%,$(firstword \
	$(wildcard $(JAVA_HOME)/include/jvmti.h /usr/lib/jvm/*/include/jvmti.h)))
JDK_FLAGS := -isystem $(JDK)/include -isystem $(JDK)/include/linux
AGENT := $(BUILD)/$(if $(JDK),libjitprof-agent.so,no-agent)

# Trailing members of an initialiser are left out on purpose, to be zero.
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
BPF_INCLUDES := -Ibpf -Ibpf/$(ARCH) -Ibpf/runtimes/$(ARCH)
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Iuser/arch/$(ARCH) $(BPF_INCLUDES) -isystem $(BUILD) \
	$(WARNINGS) -DAGENT_LIBRARY='"$(AGENT)"'
HARDENING := -fstack-protector-strong -fstack-clash-protection
# A later version of the instructions has atomics that arm64 lacks before Linux 5.18.
BPF_FLAGS := -target bpf -mcpu=v1 -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter \
	$(BPF_INCLUDES) -Ivmlinux -Ivmlinux/$(ARCH) -Iuser/arch/$(ARCH)
LDLIBS := -lbpf -lelf -ldw -liberty -lcapstone -ljson-c -llzma -lresolv -lz -lm -pthread

AGENT_SOURCES := $(wildcard user/runtimes/hotspot/agent/*.c)
SOURCES := $(wildcard user/*/*.c user/arch/$(ARCH)/*.c user/runtimes/*/*.c user/runtimes/*/$(ARCH)/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/sampler.skel.h

IN_PARALLEL := --no-print-directory -j$(shell nproc)
# So that `make` without sudo still works afterwards.
GIVE_BACK := $(if $(SUDO_UID),chown -R $(SUDO_UID):$(SUDO_GID) $(BUILD),true)

# Trying the built-in rules on every header is most of the time of a make that has nothing to do.
MAKEFLAGS += --no-builtin-rules

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(BUILD)/jitprof

$(BUILD)/jitprof: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/user/%.o: user/%.c | $(CROSS_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# What the compiler's dependency files cannot show, for each folder that objects are built in.
define extra_inputs
$(addprefix $(1)/user/sampler/,kernel_names.o load.o sampler.o): $(SKELETON)
$(1)/user/output/svg.o: user/output/svg.js
$(1)/user/output/html.o: $(wildcard user/output/viewer/*)
$(1)/user/cli/arguments.o: user/cli/help.txt
$(1)/user/runtimes/hotspot/runtime.o: $(AGENT)
endef
$(eval $(call extra_inputs,$(BUILD)))

# Linking the one object drops its DWARF, which is most of its size.
$(SKELETON): $(wildcard bpf/*.[ch] bpf/*/*.h bpf/runtimes/*/* vmlinux/*.h vmlinux/$(ARCH)/*) \
		user/arch/$(ARCH)/machine.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $(BUILD)/sampler.full.o bpf/sampler.bpf.c
	$(BPFTOOL) gen object $(BUILD)/sampler.bpf.o $(BUILD)/sampler.full.o
	echo '// NOLINTBEGIN' >$@
	$(BPFTOOL) gen skeleton $(BUILD)/sampler.bpf.o name sampler_bpf >>$@
	echo '// NOLINTEND' >>$@

# Linked against no C library, so that it loads with whichever the JVM has, however old.
$(BUILD)/libjitprof-agent.so: $(wildcard user/runtimes/hotspot/*/* user/runtimes/hotspot/*.h) \
		$(wildcard user/arch/*.h user/arch/$(ARCH)/*) user/base/macros.h user/jit/format.h | $(CROSS_LIBRARIES)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(JDK_FLAGS) $(AGENT_FLAGS) -O2 -U_FORTIFY_SOURCE -fPIC \
		-fvisibility=hidden -shared -nostdlib -Wl,-z,nodelete -o $@ $(AGENT_SOURCES) \
		user/runtimes/hotspot/$(ARCH)/frame_cfi.c

$(BUILD)/no-agent:
	@mkdir -p $(@D)
	@echo "No JDK was found, so the fallback agent for JVMs is not built. Install one, or set JDK."
	@touch $@

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
include packaging/install.mk tests/tests.mk tests/arm64/arm64.mk tests/fuzz/fuzz.mk \
	tests/bench/bench.mk
