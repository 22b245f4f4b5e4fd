# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Benchmarks. They need idle cores, and 5 GB free in $(O) while they run.

RECORD_BENCHMARKS := bench-cost bench-sampled bench-accuracy bench-collector
.PHONY: bench $(RECORD_BENCHMARKS) bench-programs bench-read bench-soak

$(O)/tests/bench/read $(O)/tests/bench/floor: $(O)/%: %.c $(filter-out %/main.o,$(OBJECTS))
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench-programs: $(O)/nnsnoop $(O)/tests/bench/floor $(SUBJECTS)/runner

# One after the other, even under -j.
bench:
	$(Q)for part in $(RECORD_BENCHMARKS); do $(MAKE) --no-print-directory $$part || exit; done

# PARTS='name ...' chooses among a benchmark's parts. bpftrace and perf need the kernel's tracing
# files, which are mounted for them alone. With random addresses, one runner in ten is 60% slower.
$(RECORD_BENCHMARKS): bench-%:
	$(Q)scripts/setup.sh bench
	$(Q)$(MAKE) --no-print-directory -s -j$$(nproc) bench-programs
	$(Q)O=$(O) setarch --addr-no-randomize unshare --mount sh -ec 'cd /sys/kernel; \
		mountpoint -q debug || mount -t debugfs none debug; \
		mountpoint -q tracing || mount -t tracefs none tracing; \
		cd "$(CURDIR)"; exec $(PYTHON) -B tests/bench/$*.py $(PARTS)'

bench-read: $(O)/nnsnoop $(O)/tests/bench/read
	$(Q)$(O)/tests/bench/read $(O)/nnsnoop $(O)

SOAK_LOADS ?= 10000 100000

# In a PID namespace of its own, 'record -a' sees only the benchmark's processes.
bench-soak: $(O)/nnsnoop $(SUBJECTS)/subject
	$(Q)unshare --pid --fork --mount-proc --kill-child $(PYTHON) -B tests/bench/soak.py \
		$^ $(BPFTOOL) $(SOAK_LOADS)
