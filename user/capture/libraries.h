/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The files that hold a runtime, each analysed once, and the probes on them. */
#ifndef NNSNOOP_CAPTURE_LIBRARIES_H
#define NNSNOOP_CAPTURE_LIBRARIES_H

#include <sys/stat.h>

#include "capture/closer.h"
#include "capture/collector.h"
#include "capture/process.h"

#define LAYER_ROLES                                                          \
	(ROLE_BIT(SITE_FIRST) | ROLE_BIT(SITE_STEP) | ROLE_BIT(SITE_SPLIT) | \
	 ROLE_BIT(SITE_SPLIT_END) | ROLE_BIT(SITE_NODE))

struct library {
	char *path; /* as its first user saw it */
	int fd;
	struct stat status;
	bool is_leased, is_lease_denied;
	struct plan *plan;
	u8 index;
	u64 serial;	    /* never 0, and never reused */
	ino_t mapped_inode; /* as mappings show it, which on overlayfs may differ */
	pid_t user;	    /* a process that mapped it, if one is known */
	u64 used_ns;	    /* when that was last so */
	struct probe {
		pid_t pid; /* 0 for every process */
		struct attachment attachment;
		struct attachment window; /* the part that lasts for one sampling window */
		u16 number;		  /* what BPF knows that by */
	} * probes;
	size_t nr_probes, probe_capacity;
	struct library *next_dropped;
};

struct libraries {
	struct collector *collector;
	u32 roles;
	u32 window_roles;     /* further ones, while a sampling window lasts */
	struct closer closer; /* of the last window's probes */
	u64 last_serial;
	u16 last_probe_number;
	struct library *slots[MAX_LIBRARIES];
	struct library *dropped;   /* kept for their plans, which live networks still use */
	struct hashmap irrelevant; /* versions of files that hold no runtime */
};

/*
 * Takes over @fd, which may be a negative errno. Fails with -ENOENT if the file holds no runtime,
 * and with -EBUSY if it is being written.
 */
int libraries_add(struct libraries *libraries, int fd, const char *path, struct library **result);
/* The same for a file whose @plan, which this takes over too, is of named functions. */
int libraries_add_plan(struct libraries *libraries, int fd, const char *path, struct plan *plan);
bool library_is_of_functions(const struct library *library);
/* Returns 1 if that placed new probes, and 0 if @pid was covered already. */
int libraries_probe(struct libraries *libraries, struct library *library, pid_t pid);
/* Adds the sites of @libraries->window_roles to a probe that lacks them. */
int libraries_probe_window(struct libraries *libraries, const struct library *library,
			   struct probe *probe);
/* Starts to remove all those, and returns at once. */
void libraries_close_window(struct libraries *libraries);
/* Fails if the probes are certainly not in @mapping, although the kernel took them. */
int library_check_breakpoints(const struct library *library, const struct mapping *mapping);
/* Whether the file has been changed, or somebody is waiting to change it. */
bool library_is_stale(const struct library *library);
int libraries_drop(struct libraries *libraries, struct library *library);
/* Drops those that nobody uses and that are deleted, in a container, or taking up a needed slot. */
int libraries_collect_garbage(struct libraries *libraries);
void libraries_detach(struct libraries *libraries);
void libraries_release(struct libraries *libraries);

#endif
