# SPDX-License-Identifier: GPL-2.0-only OR MIT
# All output goes to $(O). `make` needs neither root nor a network.

VERSION := 0.1.0

# A cross build is `make ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- [SYSROOT=folder]`.
HOST_ARCH := $(shell uname -m | sed 's/aarch64/arm64/')
ARCH ?= $(HOST_ARCH)
O ?= build$(if $(filter $(HOST_ARCH),$(ARCH)),,/$(ARCH))
SYSROOT_FLAGS := $(if $(SYSROOT),--sysroot=$(abspath $(SYSROOT)))

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DNNSNOOP_VERSION='"$(VERSION)"' -Iuser -I. -I$(O) \
	$(SYSROOT_FLAGS)
LIBS := $(SYSROOT_FLAGS) -lbpf -lelf -lz -l:libcapstone.a -liberty -lm
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Werror -DTARGET_$(ARCH) -I. \
	$(SYSROOT_FLAGS) -idirafter $(SYSROOT)/usr/include/$(shell $(CC) -print-multiarch 2>/dev/null)

SOURCES := $(sort $(wildcard user/*.c user/*/*.c))
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
SKELETON := $(O)/nnsnoop.skel.h

ifeq ($(V),1)
say := @:
else
Q := @
say := @printf '  %-8s %s\n'
endif

# Under sudo, the owner of the tree gets the output, or their next plain make would fail.
# Unpacked systems in roots/ keep their owners.
GIVE_BACK = [ "$$(id -u):$${SUDO_UID:-}" != "0:$$(stat -c %u .)" ] || [ ! -d $(O) ] || \
	find $(O) -xdev -path $(O)/roots/'*' -prune -o -user root \
	-exec chown -h "$$(stat -c %u:%g .)" {} +

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(O)/nnsnoop

# STATIC=1 links a binary that needs no other file. The stamp relinks when the choice changes.
# The tests ask for nnsnoop-static, which is that binary under a name of its own.
LINKAGE := $(O)/linkage.$(if $(filter 1,$(STATIC)),static,dynamic)

$(LINKAGE):
	$(Q)mkdir -p $(@D) && rm -f $(O)/linkage.* && touch $@

$(O)/nnsnoop $(O)/nnsnoop-static: $(OBJECTS) $(LINKAGE)
	$(say) LINK $@
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(if $(filter %-static %.static,$@ $^),-static) -o $@ \
		$(OBJECTS) $(LIBS)

# BPF code for one architecture would load on the other and read the wrong registers.
.PHONY: right-arch
right-arch:
	$(Q)compiler=$$($(CC) -dumpmachine | sed 's/-.*//; s/aarch64/arm64/'); \
	[ "$$compiler" = $(ARCH) ] || { echo "$(CC) does not build for ARCH=$(ARCH):" \
		"set ARCH to x86_64 or arm64, and CROSS_COMPILE to match" >&2; exit 1; }
	$(Q)mkdir -p $(O) && { [ -e $(O)/arch ] || echo $(ARCH) > $(O)/arch; }
	$(Q)grep -qx $(ARCH) $(O)/arch || \
		{ echo "$(O) holds a build for $$(cat $(O)/arch): choose another with O=" >&2; exit 1; }

$(OBJECTS) $(O)/nnsnoop.bpf.o: | right-arch

$(O)/user/%.o: user/%.c
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(filter $(O)/user/capture/%,$(OBJECTS)): | $(SKELETON)

$(O)/nnsnoop.bpf.o: bpf/nnsnoop.bpf.c $(wildcard bpf/*.h)
	$(say) BPF $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(O)/nnsnoop.bpf.o
	$(say) SKEL $@
	$(Q){ echo "// NOLINTBEGIN" && $(BPFTOOL) gen skeleton $< name nnsnoop_bpf && \
		echo "// NOLINTEND"; } > $@

clean:
	rm -rf $(O)

-include $(OBJECTS:.o=.d)
-include packaging/packaging.mk
-include tests/tests.mk
-include tests/roots.mk
-include tests/vm.mk
-include kmod/kmod.mk
-include tests/consumers.mk
-include tests/standin/standin.mk
-include tests/functions/functions.mk
-include tests/faults/faults.mk
-include tests/suites.mk
-include tests/packages/packages.mk
-include tests/bench/bench.mk
-include tests/ggml/ggml.mk
-include tests/fuzz/fuzz.mk
