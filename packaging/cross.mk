# Building for another machine than this one, with Debian's cross-compiler.

BUILD := build/$(ARCH)
CROSS_TOOLS := cross-$(ARCH)
CROSS_APT := $(abspath $(BUILD)/apt.conf)
DEB_ENVIRONMENT := STRIP=$(GNU_MACHINE)-strip

# That machine's headers and libraries. Unless this is set, Debian's are unpacked under build/.
ifndef SYSROOT
SYSROOT := $(abspath $(BUILD)/root)
CROSS_LIBRARIES := $(SYSROOT).complete
DEB_ENVIRONMENT += UNPACKED=$(SYSROOT)
endif

CC := $(GNU_MACHINE)-gcc --sysroot=$(SYSROOT)
AR := $(GNU_MACHINE)-gcc-ar

.DEFAULT_GOAL := all

$(CROSS_APT):
	packaging/make-apt-config $(DEBIAN_ARCH) $@

$(SYSROOT).complete: packaging/install-packages | $(CROSS_APT)
	APT_CONFIG=$(CROSS_APT) packaging/unpack-packages $(SYSROOT) $$($< --list libraries)
	touch $@
