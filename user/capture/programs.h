/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The BPF programs in the kernel, and the links that tie them to probe sites. */
#ifndef NNSNOOP_CAPTURE_PROGRAMS_H
#define NNSNOOP_CAPTURE_PROGRAMS_H

#include <sys/types.h>

#include "runtime/plan.h"

struct programs {
	struct nnsnoop_bpf *bpf;
	const char *cgroup;	/* if set before loading, only its tasks are recorded */
	bool follows_scheduler; /* set before loading, and cleared if the kernel cannot */
	struct bpf_link **fault_links;
	size_t nr_fault_links;
	bool has_multi_links;
	int uprobe_event_type;
	u16 last_attachment;
};

/* With @follow_children, only the caller's descendants are recorded. */
int programs_load(struct programs *programs, bool follow_children);
void programs_unload(struct programs *programs);

#define ROLE_BIT(role) (1U << (role))
#define ALL_ROLES      (ROLE_BIT(NR_SITE_ROLES) - 1)

struct probe_request {
	const struct plan *plan;
	int fd; /* the file that the plan was derived from */
	u8 library;
	pid_t pid; /* 0 for every process */
	u32 roles;
};

struct attachment {
	int *links;
	size_t nr_links;
};

int programs_attach(struct programs *programs, const struct probe_request *request,
		    struct attachment *attachment);
void attachment_close(struct attachment *attachment);

#endif
