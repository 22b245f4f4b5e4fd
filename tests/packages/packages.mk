# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests of both ways to install, in temporary folders outside the tree.

.PHONY: check-packages run-check-packages

check-packages:
	$(Q)scripts/setup.sh packages
	+$(Q)$(RUN_AFTER_SETUP)

# A minimal Debian with Arm NN and systemd, and no compiler. Tests work on copies of it.
MINIMAL_ROOT := $(ROOTS)/bookworm-minimal

$(MINIMAL_ROOT)/.installed: tests/packages/bootstrap.sh
	$(say) ROOT $(@D)
	$(Q)$< $(@D) systemd man-db libarmnn22 libarmnn-cpuref-backend22
	$(Q)touch $@

package_tests = $(call using,$(O),$(O)) \
	NNSNOOP_TEST_TIMEOUT=600 NNSNOOP_DEBS=$(abspath $(O)) NNSNOOP_CACHE=$(abspath $(CACHE)) \
	NNSNOOP_HOST_TRACES=$(HOST_TRACES) $(RUN_TESTS) --packages $(call modules,$(1))

run-check-packages: deb $(MINIMAL_ROOT)/.installed $(O)/nnsnoop $(SUBJECTS)/subject \
		headers-6.1-amd64 headers-6.12-amd64
	$(Q)$(PYTHON) -B tests/total.py --suite debian '$(call package_tests,debian service)' \
		--suite source '$(call package_tests,source completion dkms)'
