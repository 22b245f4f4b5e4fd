# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The subject of --inference and --span, in variants that are named as the stand-in's are.

FUNCTION_SUBJECTS := $(addprefix $(O)/tests/subjects/functions/, \
	gcc-O0 gcc-O2 gcc-O2-stripped clang-O2 clang-O2-stripped)
standin_stripped := -s

standins: $(FUNCTION_SUBJECTS)

$(FUNCTION_SUBJECTS): $(O)/tests/subjects/functions/%: tests/functions/shapes.cpp
	$(say) STANDIN functions-$*
	$(Q)mkdir -p $(@D)
	$(Q)$(standin_compile) -rdynamic -o $@ $<

# The programs of the manual's recipes, for the host only.

RECIPE_SUBJECTS := $(addprefix $(O)/tests/subjects/functions/,opencl opencv)
OPENCV_CFLAGS := -isystem /usr/include/opencv4
libraries.opencl := -lOpenCL
libraries.opencv := -lopencv_dnn -lopencv_core

$(O)/lint/tests/functions/opencv.cpp.ok: SUBJECT_FLAGS += $(OPENCV_CFLAGS)

$(RECIPE_SUBJECTS): $(O)/tests/subjects/functions/%: tests/functions/%.cpp
	$(say) CXX $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CXX) -std=c++17 -Wall -Wextra -Werror $(OPENCV_CFLAGS) -o $@ $< $(libraries.$*)
