/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Removes probes in the background: that blocks for longer than the rings can wait. */
#ifndef NNSNOOP_CAPTURE_CLOSER_H
#define NNSNOOP_CAPTURE_CLOSER_H

#include <pthread.h>

#include "capture/programs.h"

/* A zeroed struct is an idle one. */
struct closer {
	struct attachment links;
	size_t capacity;
	pthread_t thread;
	bool is_running;
};

/* Takes over the links of @attachment, and leaves it empty. The closer must be idle. */
void closer_add(struct closer *closer, struct attachment *attachment);
void closer_start(struct closer *closer);
bool closer_is_idle(struct closer *closer);
void closer_wait(struct closer *closer);

#endif
