# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Benchmarks. bench-read needs 2 GB free in $(O) while it runs.

.PHONY: bench-read

$(O)/tests/bench/read: tests/bench/read.c \
		$(filter $(addprefix $(O)/user/,timeline/% model/% util/%),$(OBJECTS))
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

bench-read: $(O)/nnsnoop $(O)/tests/bench/read
	$(Q)$(O)/tests/bench/read $(O)/nnsnoop $(O)
