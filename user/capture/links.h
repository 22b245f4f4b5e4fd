/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Ties a BPF program to a plan's sites, with one uprobe_multi link or a perf-event link each. */
#ifndef NNSNOOP_CAPTURE_LINKS_H
#define NNSNOOP_CAPTURE_LINKS_H

#include <sys/types.h>

#include "runtime/plan.h"

struct linker {
	bool has_multi_links;
	int uprobe_event_type;
};

#define ROLE_BIT(role) (1U << (role))
#define ALL_ROLES      (ROLE_BIT(NR_SITE_ROLES) - 1)

struct probe_request {
	const struct plan *plan;
	int fd; /* the file that the plan was derived from */
	u8 library;
	pid_t pid; /* 0 for every process */
	u32 roles;
	u16 number; /* tells this attachment from another that shares its breakpoints */
};

struct attachment {
	int *links;
	size_t nr_links;
};

/* Finds out which kind of link the kernel has. */
int linker_init(struct linker *linker);
/* The expected attach type with which a program must be loaded. */
int linker_attach_type(const struct linker *linker);
/* A probe's program that does nothing: its descriptor, or a negative errno and no message. */
int load_empty_program(int attach_type);
int linker_attach(const struct linker *linker, int program, const struct probe_request *request,
		  struct attachment *attachment);
void attachment_close(struct attachment *attachment);

#endif
