/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The signals that a live capture answers. */
#ifndef NNSNOOP_CAPTURE_SIGNALS_H
#define NNSNOOP_CAPTURE_SIGNALS_H

#include "util/base.h"

/* From now on a signal makes @epoll readable, and a failed write is an error, not a signal. */
int signals_catch(int epoll);
/* For a child: goes back to what nnsnoop itself inherited. */
void signals_restore(void);
bool signals_ask_to_stop(void);
/* True once for each SIGUSR2. */
bool signals_take_snapshot_request(void);
/* True once after SIGUSR2, or the SIGIO of a lease, neither of which should wait for a tick. */
bool signals_take_nudge(void);

#endif
