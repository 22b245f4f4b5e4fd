# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Trees of unpacked Debian packages, and the test programs built against them.

CACHE ?= build
ROOTS := $(abspath $(CACHE))/roots
UNPACK = scripts/unpack.sh $(1) $(CACHE)/downloads

ARMNN_23_08 := libarmnn-dev libarmnn-cpuref-backend33 libarmnntfliteparser-dev libstdc++6 libc6-dev

packages.trixie-amd64 := $(ARMNN_23_08)
packages.trixie-arm64 := $(ARMNN_23_08) libarmnn-cpuacc-backend33
# This one is both the cross build's SYSROOT and the arm64 guest's root file system.
packages.bookworm-arm64 := libbpf-dev libelf-dev zlib1g-dev libcapstone-dev libiberty-dev libc6-dev \
	libarmnn-dev libarmnn-cpuref-backend22 libarmnn-cpuacc-backend22 libarmnntfliteparser-dev \
	python3 python3-numpy python3-pyarmnn base-files bash dash coreutils grep sed mount \
	util-linux libc-bin

.PHONY: FORCE subjects-trixie cross-arm64 subjects-trixie-arm64

# The script returns at once, leaving the stamp alone, unless the list of packages has changed.
.PRECIOUS: $(ROOTS)/%/.unpacked
$(ROOTS)/%/.unpacked: FORCE
	$(Q)$(call UNPACK) $(subst -, ,$*) $(@D) $(packages.$*)

# $(call against,TREE,TRIPLET,LINKER): variables for subjects that run on that tree's libraries.
against = ARMNN_CFLAGS='-isystem $(1)/usr/include/armnn-only' \
	ARMNN_LDFLAGS='-B$(1)/usr/lib/$(2) -L$(1)/usr/lib/$(2) $(1)/usr/lib/$(2)/libstdc++.so.6 \
	-Wl,--sysroot=$(1),--dynamic-linker=$(1)/usr/lib/$(2)/$(3),-rpath-link,$(1)/usr/lib/$(2) \
	-Wl,--disable-new-dtags,-rpath,$(1)/usr/lib/$(2)'

# Only Arm NN's headers come from the tree: the C library's must match the compiler's.
$(ROOTS)/%/usr/include/armnn-only: $(ROOTS)/%/.unpacked
	$(Q)mkdir -p $@ && cd $@ && ln -sf ../armnn ../armnn[A-Z]* .

subjects-trixie: $(ROOTS)/trixie-amd64/usr/include/armnn-only
	$(Q)$(MAKE) --no-print-directory O=$(O)/trixie subjects \
		$(call against,$(ROOTS)/trixie-amd64,x86_64-linux-gnu,ld-linux-x86-64.so.2)

FOR_ARM64 := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- \
	CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++

cross-arm64: $(ROOTS)/bookworm-arm64/.unpacked
	$(Q)$(MAKE) --no-print-directory O=$(O)/arm64 $(FOR_ARM64) SYSROOT=$(<D) all subjects standins

subjects-trixie-arm64: $(ROOTS)/trixie-arm64/usr/include/armnn-only
	$(Q)$(MAKE) --no-print-directory O=$(O)/trixie-arm64 $(FOR_ARM64) subjects \
		$(call against,$(ROOTS)/trixie-arm64,aarch64-linux-gnu,ld-linux-aarch64.so.1)
