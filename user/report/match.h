/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which layer of one network is which of another, by name and by structure. */
#ifndef NNSNOOP_REPORT_MATCH_H
#define NNSNOOP_REPORT_MATCH_H

#include "model/model.h"

#define UNMATCHED UINT32_MAX

struct match {
	u32 *in_b; /* for each layer of A, its index in B or UNMATCHED */
	u32 *in_a;
	double likeness; /* the part of the computing layers that have a partner */
	double score;	 /* the same, with a partner of another name or shape worth less */
};

int match_layers(const struct network *a, const struct network *b, struct match *match);
void match_clear(struct match *match);
/* Equal for networks whose layers have the same names, operators, tensors and connections. */
u64 network_fingerprint(const struct network *network);

#endif
