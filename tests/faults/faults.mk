# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The library that makes nnsnoop's calls fail, and line coverage.

FAULT_SHIM := $(O)/tests/faults/shim.so

$(FAULT_SHIM): tests/faults/shim.c
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) $(WARNINGS) -O2 -g -fPIC -shared -o $@ $<

COVERAGE := $(O)/coverage
COVERAGE_FLAGS := -O0 -g --coverage -fprofile-update=atomic

# Without the injected failures, which would also hit the code that writes the counts.
.PHONY: coverage
coverage:
	$(Q)[ ! -d $(COVERAGE) ] || find $(COVERAGE) -name '*.gcda' -delete
	$(Q)$(MAKE) --no-print-directory check-e2e O=$(COVERAGE) \
		CACHE=$(CACHE) SUITES='$(or $(SUITES),host unit)' CFLAGS='$(COVERAGE_FLAGS)' \
		SANITIZE='$(SANITIZE) $(COVERAGE_FLAGS)'; \
	status=$$?; $(PYTHON) -B tests/coverage.py $(COVERAGE) && exit $$status
