# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Benchmarks. bench-read needs 2 GB free in $(O) while it runs.

.PHONY: bench-read bench-soak

$(O)/tests/bench/read: tests/bench/read.c \
		$(filter $(addprefix $(O)/user/,timeline/% model/% util/%),$(OBJECTS))
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench-read: $(O)/nnsnoop $(O)/tests/bench/read
	$(Q)$(O)/tests/bench/read $(O)/nnsnoop $(O)

SOAK_LOADS ?= 10000 100000

# In a PID namespace of its own, 'record -a' sees only the benchmark's processes.
bench-soak: $(O)/nnsnoop $(SUBJECTS)/subject
	$(Q)unshare --pid --fork --mount-proc --kill-child $(PYTHON) -B tests/bench/soak.py \
		$^ $(BPFTOOL) $(SOAK_LOADS)
