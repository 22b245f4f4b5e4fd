/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Hears from the kernel, as it happens, that code was mapped or that a main thread exited. */
#ifndef NNSNOOP_CAPTURE_WATCHER_H
#define NNSNOOP_CAPTURE_WATCHER_H

#include "capture/process.h"
#include "capture/rings.h"

struct watcher {
	struct rings rings;
	int (*mapped)(struct watcher *watcher, const struct mapping *mapping, u64 time);
	void (*leader_exited)(struct watcher *watcher, pid_t pid, u64 time); /* may be NULL */
	bool has_overflowed; /* some news was lost; the owner clears this */
};

/* With @descendants_only, only of processes that the caller starts from now on. */
int watcher_open(struct watcher *watcher, bool descendants_only, int epoll);
int watcher_drain(struct watcher *watcher);
void watcher_close(struct watcher *watcher);

#endif
