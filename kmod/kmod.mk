# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The bridge module. `make kmod KDIR=folder` builds $(O)/kmod/nnsnoop.ko, and `make kmod-GUEST`
# builds $(O)/kmod/GUEST/nnsnoop.ko.

KDIR ?= /lib/modules/$(shell uname -r)/build
KMOD_SOURCES := $(wildcard kmod/*.[ch])
HEADERS := $(abspath $(CACHE))/headers

# $(call kbuild,KERNEL FOLDER,OUTPUT FOLDER,VARIABLES). Kbuild writes beside the sources, so it is
# given links to them. It has its own meanings for O, CC and CFLAGS, so it inherits nothing.
kbuild = mkdir -p $(2)/kmod && ln -sf $(abspath Kbuild) $(2) && \
	ln -sf $(abspath $(KMOD_SOURCES)) $(2)/kmod && \
	env -i PATH="$$PATH" make $(if $(Q),-s,V=1) -C $(1) M=$(abspath $(2)) $(3) modules

.PHONY: kmod lint-kmod $(GUESTS:%=kmod-%) $(GUESTS:%=headers-%)

# KMOD_FLAGS passes more to Kbuild, such as LLVM=1. The module has no use for BTF, which would
# need pahole.
NO_BTF := CONFIG_DEBUG_INFO_BTF_MODULES=
kmod:
	$(Q)[ -e $(KDIR)/Makefile ] || { echo "$(KDIR) holds no kernel headers:" \
		"install them, or name their folder with KDIR=" >&2; exit 1; }
	$(say) KMOD $(O)/kmod/nnsnoop.ko
	$(Q)$(call kbuild,$(KDIR),$(O)/kmod,ARCH=$(ARCH) CROSS_COMPILE=$(CROSS_COMPILE) \
		$(NO_BTF) $(KMOD_FLAGS))

# For the shell: the release of the kernel that a guest boots.
release = $$(ls $(KERNELS)/$(1)/boot | sed -n 's/^vmlinuz-//p')

# Debian's headers name /usr/src, so the copy that Kbuild is pointed at names the unpacked tree.
$(GUESTS:%=headers-%): headers-%: ready-%
	$(Q)$(call UNPACK,--alone) bookworm $(lastword $(subst -, ,$*)) $(HEADERS)/$* \
		linux-headers-$(call release,$*)
	$(Q)cd $(HEADERS)/$* && [ -e build ] || { \
		sed -i 's| /usr/src/| $(HEADERS)/$*/usr/src/|' usr/src/*/Makefile && \
		ln -sfn usr/src/linux-headers-$(call release,$*) build; }

# The arm64 headers come with build tools that run on arm64.
.PHONY: tools-6.1-arm64
kmod-6.1-arm64: tools-6.1-arm64
kmod-6.1-arm64: GUEST_FLAGS := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-
tools-6.1-arm64: headers-6.1-arm64 headers-6.1-amd64
	$(Q)cd $(HEADERS)/6.1-arm64/usr/lib && [ -L linux-kbuild-6.1 ] || { \
		rm -r $(HEADERS)/6.1-arm64/usr/lib/linux-kbuild-6.1 && \
		ln -s ../../../6.1-amd64/usr/lib/linux-kbuild-6.1 $(HEADERS)/6.1-arm64/usr/lib; }

STRICT := W=1 KCFLAGS=-Werror $(NO_BTF)

$(GUESTS:%=kmod-%): kmod-%: headers-%
	$(say) KMOD $(O)/kmod/$*/nnsnoop.ko
	$(Q)$(call kbuild,$(HEADERS)/$*/build,$(O)/kmod/$*,$(STRICT) $(GUEST_FLAGS))

KMOD_LINT := $(abspath $(O))/lint/kbuild
KMOD_STAMPS := $(patsubst %,$(O)/lint/%.ok,$(filter %.c,$(KMOD_SOURCES)))

run-lint: lint-kmod
lint-kmod: sparse-kmod $(KMOD_STAMPS)
	$(Q)clang-format --dry-run --Werror $(KMOD_SOURCES)

.PHONY: sparse-kmod
sparse-kmod: headers-6.1-amd64
	$(say) SPARSE kmod
	$(Q)$(call kbuild,$(HEADERS)/6.1-amd64/build,$(KMOD_LINT),$(STRICT) C=2 CF=-Wsparse-error)

# clang-tidy gets the include paths and macros that Kbuild gave to gcc.
$(KMOD_STAMPS): $(O)/lint/%.ok: % $(wildcard kmod/*.h) .clang-tidy | sparse-kmod
	$(say) TIDY $<
	$(Q)cd $(HEADERS)/6.1-amd64/build && \
		clang-tidy --quiet $(abspath $<) -- -std=gnu11 -O2 -w -fno-caret-diagnostics \
		$$(head -n 1 $(KMOD_LINT)/kmod/.device.o.cmd | \
		grep -oE -- ' (-nostdinc|-include |-I|-D)[^ ]*' | tr -d "'")
	$(Q)mkdir -p $(@D) && touch $@
