# SPDX-License-Identifier: GPL-2.0-only OR MIT
# What each check target runs. suite.NAME is a command, and needs.NAME what it needs built.

RUN_TESTS = $(PYTHON) -B tests/run.py $(addprefix --only=,$(TESTS)) $(if $(filter 1,$(V)),-v)
modules = $(addprefix --module=test_,$(1))
# Each word starts a test's name or, with a dot after it, is a whole module's.
without = $(addprefix --without=test_,$(1))

# $(call using,FOLDER OF NNSNOOP,FOLDER OF SUBJECTS)
using = NNSNOOP=$(abspath $(1)/nnsnoop) NNSNOOP_SUBJECTS=$(abspath $(2)/tests/subjects)
backends_23_08 = NNSNOOP_BACKEND_PATH=$(ROOTS)/trixie-$(1)/usr/lib/$(2)-linux-gnu/armnn33
in_guest = $(call boot,$(1)) NNSNOOP_TEST_TIMEOUT=240 NNSNOOP_CONSUMERS=$(NNSNOOP_CONSUMERS)
with_module = $(call in_guest,$(1)) NNSNOOP_MODULE=$(abspath $(O))/kmod/$(1)/nnsnoop.ko

# An emulated guest takes seconds per test, so each leaves out what its kernel has no part in.
# FULL=1 puts the slow ones back.
KERNEL_INDEPENDENT := report. usage. diff. export. reading. list. running. recipes. gatord. top. \
	manual. housekeeping.
SLOW := $(if $(FULL),,command. content. pyarmnn demo_ random_graphs every_output_has \
	nothing_is_claimed damaged_labels flight_recorder_keeps busy_loop throttled major_fault \
	manual_joins functions.GccStripped functions.GccUnoptimised functions.ClangStripped \
	200_functions sampling.Figures a_busy_target)
NOT_IN_GUESTS := $(KERNEL_INDEPENDENT) $(SLOW) lockdown
GUESTS_ONLY := bridge. module.
ONLY_23_08 := async. all_tensors_preimported
# Finding processes is the same everywhere, and Neon's thread pool does not survive a fork.
NOT_ON_ARM64 := children. discovery. namespaces. trace_cmd_and_perf
NEON_ONLY := backends.
NEON := NNSNOOP_BACKENDS=CpuAcc,CpuRef

# Where this kernel will not trace, a guest stands in for it.
HOST_GUEST := 6.12-amd64
ifneq ($(filter run-check%,$(MAKECMDGOALS)),)
HOST_TRACES ?= $(shell $(PYTHON) -B tests/vm/can_trace.py && echo yes)
HOST_TRACES := $(HOST_TRACES)
endif
# Suites on the host take turns, because each would see the other's breakpoints in the system's library.
on_host = $(if $(filter yes,$(HOST_TRACES)),flock $(O)/host.lock env,$(call in_guest,$(HOST_GUEST)))
NATIVE := $(O)/nnsnoop subjects standins
HOST_NEEDS := $(NATIVE) $(if $(filter yes,$(HOST_TRACES)),,ready-$(HOST_GUEST))

needs.unit := $(UNIT_PROGRAMS)
suite.unit = $(call using,$(O),$(O)) $(RUN_TESTS) $(UNIT_PROGRAMS)

needs.host := $(HOST_NEEDS) $(RECIPE_SUBJECTS)
suite.host = $(on_host) $(call using,$(O),$(O)) $(RUN_TESTS) --e2e \
	$(call without,$(ONLY_23_08) $(GUESTS_ONLY)) \
	$(if $(filter x86_64,$(HOST_ARCH)),$(call without,$(NEON_ONLY)))

needs.host-quick := $(HOST_NEEDS)
suite.host-quick = $(suite.host) $(call modules,oracle content harm report)

# Each test has a library of its own, so these need not wait for their turn.
needs.faults := $(O)/nnsnoop subjects $(FAULT_SHIM)
suite.faults = $(call using,$(O),$(O)) NNSNOOP_FAULT_SHIM=$(abspath $(FAULT_SHIM)) FULL=$(FULL) \
	NNSNOOP_TEST_TIMEOUT=$(if $(FULL),3600,120) $(RUN_TESTS) --faults
FAULTS := $(if $(filter yes,$(HOST_TRACES)),faults)

needs.host-23.08 := $(HOST_NEEDS) subjects-trixie
suite.host-23.08 = $(on_host) $(call using,$(O),$(O)/trixie) $(call backends_23_08,amd64,x86_64) \
	$(RUN_TESTS) --e2e $(call modules,oracle async harm content)

needs.6.1-amd64 := $(NATIVE) ready-6.1-amd64 kmod-6.1-amd64
suite.6.1-amd64 = $(call with_module,6.1-amd64) $(call using,$(O),$(O)) \
	$(RUN_TESTS) --e2e $(call without,$(NOT_IN_GUESTS) $(ONLY_23_08) $(NEON_ONLY) standin.)

needs.6.12-amd64 := $(NATIVE) ready-6.12-amd64 kmod-6.12-amd64
suite.6.12-amd64 = $(call with_module,6.12-amd64) $(call using,$(O),$(O)) \
	$(RUN_TESTS) --e2e $(call without,$(NOT_IN_GUESTS) $(ONLY_23_08) $(NEON_ONLY) standin.)

needs.6.1-arm64 := cross-arm64 ready-6.1-arm64 kmod-6.1-arm64
suite.6.1-arm64 = $(call with_module,6.1-arm64) $(call using,$(O)/arm64,$(O)/arm64) $(NEON) \
	$(RUN_TESTS) --e2e $(call without,$(NOT_IN_GUESTS) $(ONLY_23_08) $(NOT_ON_ARM64))

needs.6.1-arm64-23.08 := $(needs.6.1-arm64) subjects-trixie-arm64
suite.6.1-arm64-23.08 = $(call in_guest,6.1-arm64) $(call using,$(O)/arm64,$(O)/trixie-arm64) \
	$(NEON) $(call backends_23_08,arm64,aarch64) \
	$(RUN_TESTS) --e2e $(call modules,oracle async backends) $(call without,$(SLOW))

# Only a reboot ends lockdown, so its test has a guest to itself.
needs.lockdown := $(needs.6.12-amd64)
suite.lockdown = $(call with_module,6.12-amd64) NNSNOOP_LOCK_DOWN=1 $(call using,$(O),$(O)) \
	$(RUN_TESTS) --e2e $(call modules,bridge) --without=.Bridge. $(call without,missing_module)

needs.runner := ready-6.1-amd64 $(O)/nnsnoop-static
suite.runner = NNSNOOP_TEST_TIMEOUT=240 NNSNOOP_KERNEL=$(KERNELS)/6.1-amd64 \
	NNSNOOP_STATIC=$(O)/nnsnoop-static $(RUN_TESTS) --vm

# Longest first, so that the last two end together.
suites.check-vm := 6.1-arm64 6.12-amd64 6.1-amd64 6.1-arm64-23.08 runner lockdown
suites.check-unit := unit
suites.check-e2e := host
suites.check-faults := faults
suites.check-quick := unit host-quick
suites.check := host $(suites.check-vm) host-23.08 $(FAULTS) unit

# The guests and the other builds of Arm NN are set up for an x86-64 host.
ifneq ($(HOST_ARCH),x86_64)
suites.check := host $(FAULTS) unit
endif

define check_rule
run-$(1): $(foreach suite,$(2),$(needs.$(suite)))
	$$(Q)$$(PYTHON) -B tests/total.py $(foreach suite,$(2),--suite $(suite) '$$(suite.$(suite))')
endef
$(foreach check,$(CHECKS),$(eval $(call check_rule,$(check),$(or $(SUITES),$(suites.$(check))))))
