# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests and the benchmark on conda-forge's llama.cpp. No other target needs it, or micromamba.

LLAMA_BUILD := 9222
LLAMA := $(abspath $(CACHE))/llama.cpp-$(LLAMA_BUILD)
GGML_SUBJECT := $(SUBJECTS)/ggml-graph
GGML_FLAGS := -std=gnu11 -D_GNU_SOURCE -isystem $(LLAMA)/include

.PHONY: check-ggml run-check-ggml bench-ggml

$(LLAMA)/.installed:
	$(Q)command -v micromamba >/dev/null || { echo "micromamba is not in PATH: install it," \
		"so that it can fetch conda-forge's llama.cpp for these tests" >&2; exit 1; }
	$(say) CONDA $(@D)
	$(Q)rm -rf $(@D)
	$(Q)micromamba create -q -y -p $(@D) -c conda-forge 'llama.cpp=$(LLAMA_BUILD)=cpu*'
	$(Q)touch $@

# A RUNPATH, unlike an RPATH, lets a test put another libggml-base first.
$(GGML_SUBJECT): tests/ggml/graph.c $(LLAMA)/.installed
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(GGML_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $< \
		$(patsubst %,$(LLAMA)/lib/libggml-%.so,base cpu blas) \
		-Wl,--allow-shlib-undefined,--enable-new-dtags,-rpath,$(LLAMA)/lib

$(O)/lint/ggml-graph.ok: tests/ggml/graph.c .clang-tidy $(LLAMA)/.installed
	$(say) TIDY $<
	$(Q)mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- $(GGML_FLAGS) -fno-caret-diagnostics
	$(Q)touch $@

check-ggml:
	$(Q)scripts/setup.sh check && scripts/setup.sh lint
	$(Q)$(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) run-$@

run-check-ggml: $(O)/nnsnoop $(GGML_SUBJECT) $(O)/lint/ggml-graph.ok \
		$(if $(filter yes,$(HOST_TRACES)),,ready-$(HOST_GUEST))
	$(Q)$(on_host) $(call using,$(O),$(O)) NNSNOOP_LLAMA=$(LLAMA) \
		PYTHONPATH=$(abspath tests/e2e) $(RUN_TESTS) --ggml

bench-ggml: $(O)/nnsnoop $(LLAMA)/.installed
	$(Q)$(PYTHON) -B tests/ggml/bench.py $(O)/nnsnoop $(LLAMA)/bin \
		$(addprefix --rounds=,$(ROUNDS)) $(addprefix --threads=,$(THREADS))
