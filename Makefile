# SPDX-License-Identifier: GPL-2.0-only OR MIT
# All output goes to $(O). `make` needs neither root nor a network.

VERSION := 0.1.0
O ?= build

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
ARCH ?= $(shell uname -m | sed 's/aarch64/arm64/')
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wformat=2 -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers
PROJECT_FLAGS := -std=gnu11 -D_GNU_SOURCE -DNNSNOOP_VERSION='"$(VERSION)"' -Iuser -I. -I$(O)
LIBS := -lbpf -lelf -lz -l:libcapstone.a -lm
BPF_FLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Werror -DTARGET_$(ARCH) -I. \
	-idirafter /usr/include/$(shell $(CLANG) -print-multiarch 2>/dev/null)

SOURCES := $(sort $(wildcard user/*.c user/*/*.c))
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
SKELETON := $(O)/nnsnoop.skel.h

ifeq ($(V),1)
say := @:
else
Q := @
say := @printf '  %-8s %s\n'
endif

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(O)/nnsnoop

$(O)/nnsnoop: $(OBJECTS)
	$(say) LINK $@
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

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
-include tests/tests.mk
-include tests/roots.mk
-include tests/consumers.mk
-include tests/standin/standin.mk
-include tests/bench/bench.mk
