// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/group.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

const char *const group_by_names[NR_GROUPINGS] = {
	[GROUP_BY_LAYER] = "layer",	[GROUP_BY_OPERATOR] = "operator",
	[GROUP_BY_BACKEND] = "backend", [GROUP_BY_THREAD] = "thread",
	[GROUP_BY_ROLE] = "role",	[GROUP_BY_BLOCK] = "block",
};

static bool merges_layers(enum group_by by)
{
	return by != GROUP_BY_LAYER && by != GROUP_BY_THREAD;
}

/* Finds the "-12" of "ffn_up-12" or "Qcur-12 (reshaped)", and returns its length or 0. */
static int find_block(const char *name, const char **dash)
{
	for (*dash = strchr(name, '-'); *dash; *dash = strchr(*dash + 1, '-')) {
		int length = 1 + (int)strspn(*dash + 1, "0123456789");

		if (length > 1 && (!(*dash)[length] || (*dash)[length] == ' '))
			return length;
	}
	return 0;
}

const char *group_key(const struct layer *layer, enum group_by by, char **pool)
{
	const char *name = layer->name, *dash;
	char *key = *pool;
	int length;

	if (by == GROUP_BY_OPERATOR)
		return layer->op;
	if (by == GROUP_BY_BACKEND)
		return layer->backend;
	length = name && groups_by_name_part(by) ? find_block(name, &dash) : 0;
	if (!length)
		return by == GROUP_BY_BLOCK ? NULL : name;
	if (by == GROUP_BY_BLOCK)
		*pool = mempcpy(key, dash + 1, length - 1);
	else
		*pool = stpcpy(mempcpy(key, name, dash - name), dash + length);
	*(*pool)++ = '\0';
	return key;
}

size_t group_pool_size(const struct network *network)
{
	size_t size = 0;

	for (u32 i = 0; i < network->nr_layers; i++)
		size += strlen(network->layers[i].name ?: "");
	return size;
}

static int compare_names(const struct group *a, const struct group *b)
{
	return a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
}

static int compare_order(const struct group *a, const struct group *b)
{
	return (a->order > b->order) - (a->order < b->order);
}

static int by_name(const void *a, const void *b)
{
	return compare_names(a, b) ?: compare_order(a, b);
}

static int by_own_time(const void *first, const void *second)
{
	const struct group *a = first, *b = second;

	if (a->timing.own_ns != b->timing.own_ns)
		return a->timing.own_ns < b->timing.own_ns ? 1 : -1;
	return compare_order(a, b);
}

/* These rows, like those of threads, borrow their histograms. */
static void list_layers(struct groups *groups, const struct network_stats *entry, char *pool)
{
	for (u32 i = 0; i < entry->network->nr_layers; i++) {
		const struct layer *layer = &entry->network->layers[i];
		struct group row = { .order = i, .nr_layers = 1, .timing = entry->layers[i] };

		if (!row.timing.count)
			continue;
		row.name = group_key(layer, groups->by, &pool);
		if (groups->by == GROUP_BY_LAYER)
			row.layer = layer;
		groups->rows[groups->count++] = row;
	}
}

static void list_threads(struct groups *groups, const struct stats *stats,
			 const struct network_stats *entry)
{
	const struct thread_stats *thread;

	hashmap_for_each(&entry->threads, thread)
		groups->rows[groups->count++] = (struct group){
			.name = stats_thread_name(stats, entry, thread),
			.tid = thread->tid,
			.order = thread->tid,
			.timing = thread->executions,
		};
}

static int merge_namesakes(struct groups *groups)
{
	size_t nr_layers = groups->count;
	struct group *last = NULL;
	int err = 0;

	qsort(groups->rows, nr_layers, sizeof(*groups->rows), by_name);
	groups->count = 0;
	for (size_t i = 0; i < nr_layers && !err; i++) {
		struct group layer = groups->rows[i];

		if (!last || compare_names(last, &layer)) {
			last = &groups->rows[groups->count++];
			*last = (struct group){ .name = layer.name, .order = layer.order };
		}
		last->nr_layers++;
		err = timing_merge(&last->timing, &layer.timing);
	}
	return err;
}

int groups_build(struct groups *groups, const struct stats *stats,
		 const struct network_stats *entry, enum group_by by)
{
	size_t most = by == GROUP_BY_THREAD ? entry->threads.count : entry->network->nr_layers;
	size_t size = (most + 1) * sizeof(struct group) + group_pool_size(entry->network);
	int err;

	*groups = (struct groups){ .rows = calloc(1, size), .by = by };
	if (!groups->rows)
		return fail_no_memory();
	if (by == GROUP_BY_THREAD)
		list_threads(groups, stats, entry);
	else
		list_layers(groups, entry, (char *)(groups->rows + most));
	err = merges_layers(by) ? merge_namesakes(groups) : 0;
	if (err)
		groups_clear(groups);
	else
		qsort(groups->rows, groups->count, sizeof(*groups->rows), by_own_time);
	return err;
}

void groups_clear(struct groups *groups)
{
	for (size_t i = 0; i < groups->count && merges_layers(groups->by); i++)
		timing_clear(&groups->rows[i].timing);
	free(groups->rows);
	*groups = (struct groups){ 0 };
}

double group_share(const struct group *group, const struct network_stats *entry)
{
	u64 whole_ns = entry->whole_ns;

	return whole_ns ? (double)group->timing.own_ns / (double)whole_ns : 0;
}
