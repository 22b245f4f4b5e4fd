# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The stand-in runtime, once per variant. A variant's name is its flags: COMPILER-LEVEL[-WORD...].

STANDINS := $(O)/tests/subjects/standin
STANDIN_LIBRARIES := gcc-O3 gcc-O2-rotated clang-O2-rotated \
	$(foreach compiler,gcc clang,$(foreach level,O0 O2 Os, \
		$(compiler)-$(level) $(compiler)-$(level)-protected))
STANDIN_PROGRAMS := gcc-O2-linked clang-O2-linked-fixed

STANDIN_TARGET := $(if $(CROSS_COMPILE),--target=$(notdir $(CROSS_COMPILE:-=)))
standin_gcc = $(CXX)
standin_clang = $(CLANG) --driver-mode=g++ $(STANDIN_TARGET)
standin_rotated := -DROTATED
standin_fixed := -fno-pie -no-pie
# armv8.3 makes the compiler return with retaa.
standin_protected := -fstack-protector-strong \
	$(if $(filter arm64,$(ARCH)),-march=armv8.3-a -mbranch-protection=standard,-fcf-protection=full)
standin_compile = $(foreach part,$(subst -, ,$*),$(if $(filter O%,$(part)),-$(part),$(standin_$(part)))) \
	-std=c++17 -Wall -Wextra -Werror

.PHONY: standins
standins: $(STANDIN_LIBRARIES:%=$(STANDINS)/%/libarmnn.so) $(STANDINS)/driver \
	$(STANDIN_PROGRAMS:%=$(STANDINS)/%/driver) $(STANDINS)/plugin.so

$(STANDINS)/%/libarmnn.so: tests/standin/runtime.cpp tests/standin/standin.h
	$(say) STANDIN $*
	$(Q)mkdir -p $(@D)
	$(Q)$(standin_compile) -fPIC -shared -s -o $@ $<

$(STANDINS)/%/driver: tests/standin/runtime.cpp tests/standin/driver.cpp tests/standin/standin.h
	$(say) STANDIN $*
	$(Q)mkdir -p $(@D)
	$(Q)$(standin_compile) -o $@ $(filter %.cpp,$^)

$(STANDINS)/driver: tests/standin/driver.cpp $(STANDINS)/gcc-O2/libarmnn.so
	$(say) STANDIN driver
	$(Q)$(CXX) -std=c++17 -Wall -Wextra -Werror -o $@ $< -L$(STANDINS)/gcc-O2 -larmnn

# The driver for dlopen, which brings in the library beside it.
$(STANDINS)/plugin.so: tests/standin/driver.cpp $(STANDINS)/gcc-O2/libarmnn.so
	$(say) STANDIN plugin
	$(Q)$(CXX) -std=c++17 -Wall -Wextra -Werror -fPIC -shared -o $@ $< \
		-L$(STANDINS)/gcc-O2 -larmnn -Wl,-rpath,'$$ORIGIN'
