# `make` builds build/jitprof. docs/development.md lists the other targets.

ARCH := x86_64
BUILD := build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g

# Trailing members of an initialiser are left out on purpose, to be zero.
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wno-missing-field-initializers
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Iuser -Ibpf -isystem $(BUILD) $(WARNINGS)
HARDENING := -fstack-protector-strong -fstack-clash-protection
BPF_FLAGS := -target bpf -O2 -g -Wall -Wextra -Werror -Wno-unused-parameter -Ivmlinux/$(ARCH)
LDLIBS := -lbpf -lelf -liberty -lz

SOURCES := $(wildcard user/*/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/sampler.skel.h

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(BUILD)/jitprof

$(BUILD)/jitprof: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# What the compiler's dependency files cannot show, for each folder that objects are built in.
define extra_inputs
$(1)/user/sampler/sampler.o: $(SKELETON)
$(1)/user/output/svg.o: user/output/svg.js
$(1)/user/cli/arguments.o: user/cli/help.txt
endef
$(eval $(call extra_inputs,$(BUILD)))

# Linking the one object drops its DWARF, which is most of its size.
$(SKELETON): $(wildcard bpf/* vmlinux/$(ARCH)/*)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $(BUILD)/sampler.full.o bpf/sampler.bpf.c
	$(BPFTOOL) gen object $(BUILD)/sampler.bpf.o $(BUILD)/sampler.full.o
	echo '// NOLINTBEGIN' >$@
	$(BPFTOOL) gen skeleton $(BUILD)/sampler.bpf.o name sampler_bpf >>$@
	echo '// NOLINTEND' >>$@

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d)
-include tests/tests.mk
