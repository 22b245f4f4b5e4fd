# SPDX-License-Identifier: GPL-2.0-only OR MIT

obj-m := nnsnoop.o
nnsnoop-y := $(addprefix kmod/,device.o events.o frames.o lifetime.o names.o plans.o processes.o)

ccflags-y := -I$(src)
