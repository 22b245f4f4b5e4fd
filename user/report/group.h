/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A network's executions as rows: one for each layer, operator, backend or thread that ran. */
#ifndef NNSNOOP_REPORT_GROUP_H
#define NNSNOOP_REPORT_GROUP_H

#include "report/stats.h"

enum group_by {
	GROUP_BY_LAYER,
	GROUP_BY_OPERATOR,
	GROUP_BY_BACKEND,
	GROUP_BY_THREAD,
	GROUP_BY_ROLE,
	GROUP_BY_BLOCK,
};

struct group {
	const char *name;	   /* of the layer, operator, backend or thread; NULL if unknown */
	const struct layer *layer; /* only by layer */
	u32 tid;		   /* only by thread; OTHER_THREADS past MAX_THREADS */
	u32 order;		   /* the index of its first layer, or its tid */
	u32 nr_layers;		   /* 0 by thread */
	struct timing timing;	   /* of single executions */
};

struct groups {
	struct group *rows; /* largest share first */
	size_t count;
	enum group_by by;
};

#define NR_GROUPINGS (GROUP_BY_BLOCK + 1)

extern const char *const group_by_names[NR_GROUPINGS];

static inline bool groups_by_name_part(enum group_by by)
{
	return by == GROUP_BY_ROLE || by == GROUP_BY_BLOCK;
}

/* The name of @layer's row. A new text goes to *@pool, which advances; see group_pool_size(). */
const char *group_key(const struct layer *layer, enum group_by by, char **pool);
size_t group_pool_size(const struct network *network);

/* The rows last until @stats changes. On failure there is nothing to clear. */
int groups_build(struct groups *groups, const struct stats *stats,
		 const struct network_stats *entry, enum group_by by);
void groups_clear(struct groups *groups);

/* Its own time's part of the network's whole, from 0 to 1. */
double group_share(const struct group *group, const struct network_stats *entry);

#endif
