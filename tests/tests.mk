# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests, lint and the demo. TESTS='word ...' runs the tests whose name holds one of the words.

PYTHON ?= /usr/bin/python3
ifeq ($(origin CXX),default)
CXX := $(CROSS_COMPILE)g++
endif

CHECKS := check check-quick check-unit check-e2e check-faults check-vm
.PHONY: $(CHECKS) $(CHECKS:%=run-%) lint run-lint demo run-demo subjects

# A second make does the work, so that it sees the tools that were just installed.
RUN_AFTER_SETUP = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) run-$@; \
	status=$$?; $(GIVE_BACK); exit $$status

$(CHECKS) lint demo:
	$(Q)scripts/setup.sh $(if $(filter check check-vm,$@),vm,$(firstword $(subst -, ,$@)))
	+$(Q)$(RUN_AFTER_SETUP)

# Unit tests: one cmocka program per file, with the whole product under the sanitizers.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_SOURCES := $(sort $(wildcard tests/unit/*/*_test.c))
UNIT_PROGRAMS := $(UNIT_SOURCES:%.c=$(O)/%)
UNIT_SHARED := $(patsubst %.c,$(O)/sanitized/%.o, \
	$(filter-out user/main.c,$(SOURCES)) $(wildcard tests/unit/support/*.c))
UNIT_OBJECTS := $(UNIT_SHARED) $(UNIT_SOURCES:%.c=$(O)/sanitized/%.o)

$(O)/sanitized/%.o: %.c
	$(say) CC-SAN $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(PROJECT_FLAGS) -Itests/unit $(WARNINGS) $(CPPFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(filter $(O)/sanitized/user/capture/%,$(UNIT_OBJECTS)): | $(SKELETON)

$(UNIT_PROGRAMS): $(O)/%: $(O)/sanitized/%.o $(UNIT_SHARED)
	$(say) LINK $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka -ldl

# Subjects: the Arm NN programs that get traced. ARMNN_CFLAGS and ARMNN_LDFLAGS pick another build.

SUBJECTS := $(O)/tests/subjects
SUBJECT_FLAGS := -std=c++17 -pthread -Wall -Wextra -Werror $(SYSROOT_FLAGS) $(ARMNN_CFLAGS)
SUBJECT_OBJECTS := $(patsubst %.cpp,$(O)/%.o,$(wildcard tests/subjects/*.cpp))
SUBJECT_SHARED := $(SUBJECTS)/graphs.o $(SUBJECTS)/network.o
SUBJECT_PROGRAMS := $(addprefix $(SUBJECTS)/,subject subject-runpath demo)

$(SUBJECT_OBJECTS): $(O)/%.o: %.cpp
	$(say) CXX $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CXX) $(SUBJECT_FLAGS) -MMD -MP -c -o $@ $<

$(SUBJECTS)/subject $(SUBJECTS)/subject-runpath: $(SUBJECTS)/subject.o
$(SUBJECTS)/subject-runpath: SUBJECT_LIBS := -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/lib'
$(SUBJECTS)/runner: $(SUBJECTS)/runner.o
$(SUBJECTS)/demo: $(SUBJECTS)/demo.o
$(SUBJECTS)/demo: SUBJECT_LIBS := -larmnnTfLiteParser

$(SUBJECT_PROGRAMS) $(SUBJECTS)/runner: $(SUBJECT_SHARED)
	$(say) LINK $@
	$(Q)$(CXX) -pthread $(SYSROOT_FLAGS) -o $@ $^ $(SUBJECT_LIBS) $(ARMNN_LDFLAGS) -larmnn

subjects: $(SUBJECT_PROGRAMS)

run-demo: $(O)/nnsnoop $(SUBJECTS)/demo
	$(O)/nnsnoop record -o $(O)/demo.data -- $(SUBJECTS)/demo $(if $(MODEL),"$(MODEL)")
	$(O)/nnsnoop report $(O)/demo.data

# Lint. Each C or C++ file has a stamp, so that a rerun looks only at what changed.

lint_files = $(sort $(shell find bpf user tests scripts -name '$(1)' 2>/dev/null))
# check-ggml looks at tests/ggml, which needs headers that Debian lacks.
TIDY_STAMPS := $(patsubst %,$(O)/lint/%.ok, \
	$(filter-out tests/ggml/%,$(call lint_files,*.c) $(call lint_files,*.cpp)))

$(O)/lint/%.c.ok: TIDY_FLAGS = $(PROJECT_FLAGS) -Itests/unit
$(O)/lint/%.bpf.c.ok: TIDY_FLAGS = $(BPF_FLAGS)
$(O)/lint/%.cpp.ok: TIDY_FLAGS = $(SUBJECT_FLAGS)

$(filter $(O)/lint/user/capture/%,$(TIDY_STAMPS)): | $(SKELETON)

$(TIDY_STAMPS): $(O)/lint/%.ok: % $(wildcard .clang-tidy */.clang-tidy tests/*/.clang-tidy)
	$(say) TIDY $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics
	$(Q)touch $@

.PHONY: lint-format lint-shell lint-python

lint-format:
	$(say) FORMAT 'C and C++'
	$(Q)clang-format --dry-run --Werror $(call lint_files,*.[ch]) $(call lint_files,*.cpp)

lint-shell:
	$(say) LINT shell
	$(Q)shellcheck .ci/run packaging/nnsnoop.bash packaging/debian/*.p*rm $(call lint_files,*.sh)

lint-python:
	$(say) LINT Python
	$(Q)flake8 $(call lint_files,*.py)
	$(Q)mypy --strict --no-error-summary --cache-dir=$(O)/lint/mypy \
		$(filter-out tests/e2e/% tests/faults/% tests/ggml/test_% tests/ggml/ggml_support.py, \
		$(call lint_files,*.py))

run-lint: lint-format lint-shell lint-python $(TIDY_STAMPS)

-include $(UNIT_OBJECTS:.o=.d) $(SUBJECT_OBJECTS:.o=.d) $(TIDY_STAMPS:.ok=.d)
