# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Test guests. `make guest-NAME RUN='command'` runs a command in one.

# A guest is named VERSION-ARCH. Its packages are unpacked, without their dependencies, into
# $(KERNELS)/NAME; programs come from its root, which is the host's or a tree of roots.mk.
GUESTS := 6.1-amd64 6.12-amd64 6.1-arm64
KERNELS := $(abspath $(CACHE))/kernels

kernel.6.1-amd64 := linux-image-amd64
kernel.6.12-amd64 := linux-image-6.12-amd64
kernel.6.1-arm64 := linux-image-arm64
root.6.1-arm64 := $(ROOTS)/bookworm-arm64

# $(call boot,NAME) COMMAND, in a rule that depends on ready-NAME.
GUEST_TIMEOUT ?= 1800
boot = $(PYTHON) -B tests/vm/boot.py --kernel $(KERNELS)/$(1) --root $(or $(root.$(1)),/) \
	--share $(O) --share $(CACHE) --timeout $(GUEST_TIMEOUT) --

.PHONY: kernels $(GUESTS:%=ready-%) $(GUESTS:%=guest-%)

kernels: $(GUESTS:%=ready-%)

$(GUESTS:%=ready-%): ready-%:
	$(Q)mkdir -p $(O)
	$(Q)$(call UNPACK,--alone) bookworm $(lastword $(subst -, ,$*)) $(KERNELS)/$* \
		$(kernel.$*) busybox-static

ready-6.1-arm64: $(root.6.1-arm64)/.compiled

# The root is read-only in the guest, where each Python would compile its library again.
$(ROOTS)/%/.compiled: $(ROOTS)/%/.unpacked
	$(say) PYC $(@D)
	$(Q)$(PYTHON) -W ignore -m compileall -q -x '/tests?/' -s $(@D) -p / $(@D)/usr/lib/python3*
	$(Q)touch $@

$(GUESTS:%=guest-%): guest-%: ready-%
	$(Q)$(call boot,$*) $(RUN)
