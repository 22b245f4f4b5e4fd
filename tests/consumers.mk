# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Programs of others that must accept what nnsnoop writes. Their tests skip without them.

CONSUMERS := $(O)/consumers
TRACE_ENGINE := @paulirish/trace_engine@0.0.71 third-party-web@0.30.0

export NNSNOOP_CONSUMERS := $(abspath $(CONSUMERS))

$(CONSUMERS)/installed: tests/consumers.mk
	$(say) NPM $(@D)
	$(Q)mkdir -p $(@D)
	$(Q)if npm install --prefix $(@D) --silent --ignore-scripts --no-save --no-package-lock \
		--no-audit --no-fund --fetch-retries=0 $(TRACE_ENGINE); then touch $@; \
	else echo "npm could not install the DevTools trace engine; its test will be skipped" >&2; fi

run-check run-check-e2e: $(CONSUMERS)/installed

# Unpacked, because installing these packages would start their servers.
PROMETHEUS = $(ROOTS)/prometheus

export NNSNOOP_PROMETHEUS = $(PROMETHEUS)

$(PROMETHEUS)/.unpacked: FORCE
	$(Q)$(call UNPACK,--alone) bookworm $(subst x86_64,amd64,$(HOST_ARCH)) $(@D) \
		prometheus prometheus-node-exporter || \
		echo "Prometheus could not be unpacked; its tests will be skipped" >&2

run-check run-check-e2e: $(PROMETHEUS)/.unpacked
