# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `make fuzz` runs each of FUZZERS for FUZZ_SECONDS. The unit suite replays the same harnesses.

FUZZERS ?= capture elf records graph
FUZZ_SECONDS ?= 600

FUZZ := $(O)/fuzz
FUZZ_FLAGS ?= -O1 -gline-tables-only -fsanitize=address,undefined,float-cast-overflow \
	-fno-sanitize-recover=all
FUZZ_HARNESSES := $(filter-out %/main.c,$(wildcard tests/fuzz/*.c))
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ)/%.o,$(filter-out user/main.c,$(SOURCES)) \
	$(FUZZ_HARNESSES) tests/fuzz/main.c tests/unit/support/sample.c)
# The ELF harness learns where the code of interest is by watching it being read.
FUZZ_WRAP := -Wl,--wrap=pread

.PHONY: fuzz run-fuzz fuzz-coverage fuzz-files $(FUZZERS:%=fuzz-%)

fuzz:
	$(Q)scripts/setup.sh fuzz
	$(Q)$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) run-fuzz

run-fuzz: $(FUZZERS:%=fuzz-%)

$(FUZZ_OBJECTS): $(FUZZ)/%.o: %.c | $(SKELETON)
	$(say) CC-FUZZ $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(PROJECT_FLAGS) -Itests/unit $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link \
		-MMD -MP -c -o $@ $<

$(FUZZ)/fuzzer: $(FUZZ_OBJECTS)
	$(say) LINK $@
	$(Q)$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer $(FUZZ_WRAP) -o $@ $^ $(LIBS) -lcmocka

# What the ELF harness patches: the stand-ins, and the real libraries that are at hand.
fuzz_subjects = $(addprefix $(1)/tests/subjects/, \
	standin/gcc-O2/libarmnn.so standin/clang-Os-protected/libarmnn.so functions/gcc-O2)
FUZZ_CROSS := $(if $(filter arm64,$(ARCH)),,$(call fuzz_subjects,$(O)/arm64))
FUZZ_FILES ?= $(call fuzz_subjects,$(O)) $(FUZZ_CROSS) $(wildcard /usr/lib/*/libarmnn.so.*.0 \
	$(ROOTS)/*/usr/lib/*/libarmnn.so.*.0 $(LLAMA)/lib/libggml-base.so $(LLAMA)/lib/libggml-cpu.so)

fuzz-files: $(call fuzz_subjects,$(O))
	$(Q)$(if $(FUZZ_CROSS),$(MAKE) --no-print-directory O=$(O)/arm64 $(FOR_ARM64) $(FUZZ_CROSS))

fuzz-elf: fuzz-files

$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ)/fuzzer
	$(say) FUZZ '$*, logging to $(FUZZ)/$*.log'
	$(Q)mkdir -p $(FUZZ)/corpus/$*
	$(Q)FUZZER=$* FUZZ_FILES='$(FUZZ_FILES)' FUZZ_SEEDS=$(FUZZ)/corpus/$* $< \
		-max_total_time=$(FUZZ_SECONDS) -timeout=30 -malloc_limit_mb=512 -print_final_stats=1 \
		-entropic_scale_per_exec_time=1 \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/corpus/$* > $(FUZZ)/$*.log 2>&1 || \
		{ tail -n 60 $(FUZZ)/$*.log; exit 1; }
	$(Q)sed -n 's/.*DONE */$*: /p; s/^Done/$*:/p' $(FUZZ)/$*.log

# The lines that each corpus reaches, by a second build that counts them.
COVERED := $(FUZZ)/covered
covered.capture := $(filter-out %/capture_file.c %/plan_report.c, \
	$(wildcard user/timeline/*.c user/report/*.c))
covered.elf := user/binary $(filter-out %_structure.c,$(wildcard user/runtime/*.c))
covered.records := $(patsubst %,user/capture/%.c,decoder hits frames calls graphs networks waits)
covered.graph := bpf/walk.h bpf/ggml.h bpf/nnsnoop.bpf.c $(wildcard user/runtime/*_structure.c)

fuzz-coverage:
	$(Q)$(MAKE) --no-print-directory FUZZ=$(COVERED) $(COVERED)/fuzzer \
		FUZZ_FLAGS='-fprofile-instr-generate -fcoverage-mapping'
	$(Q)set -e; $(foreach name,$(FUZZERS),echo $(name); \
		FUZZER=$(name) FUZZ_FILES='$(FUZZ_FILES)' LLVM_PROFILE_FILE=$(COVERED)/raw \
			$(COVERED)/fuzzer -runs=0 $(FUZZ)/corpus/$(name) 2> $(COVERED)/log; \
		llvm-profdata merge -o $(COVERED)/$(name).profile $(COVERED)/raw; \
		llvm-cov report -instr-profile=$(COVERED)/$(name).profile $(COVERED)/fuzzer \
			$(covered.$(name)) | awk '$$10 ~ /%/ { printf "  %-28s %5d lines %8s\n", $$1, $$8, $$10 }';)

FUZZ_REPLAY := $(O)/tests/unit/fuzz/replay_test
FUZZ_REPLAYED := $(FUZZ_HARNESSES:%.c=$(O)/sanitized/%.o)

$(FUZZ_REPLAY): private LDFLAGS += $(FUZZ_WRAP)
$(FUZZ_REPLAY): $(FUZZ_REPLAYED) | $(call fuzz_subjects,$(O))

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_REPLAYED:.o=.d)
