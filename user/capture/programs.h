/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The BPF programs in the kernel. */
#ifndef NNSNOOP_CAPTURE_PROGRAMS_H
#define NNSNOOP_CAPTURE_PROGRAMS_H

#include "capture/links.h"

struct programs {
	struct nnsnoop_bpf *bpf;
	const char *cgroup;	/* if set before loading, only its tasks are recorded */
	bool follows_scheduler; /* set before loading, and cleared if the kernel cannot */
	struct bpf_link **fault_links;
	size_t nr_fault_links;
	struct linker linker;
};

/* With @follow_children, only the caller's descendants are recorded. */
int programs_load(struct programs *programs, bool follow_children);
void programs_unload(struct programs *programs);

int programs_attach(struct programs *programs, const struct probe_request *request,
		    struct attachment *attachment);

#endif
