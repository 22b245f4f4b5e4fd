// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bridge/bridge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bridge/module.h"
#include "util/error.h"

/* Cuts a long name between characters. */
static void put_name(FILE *text, const char *name)
{
	size_t length = strnlen(name, NNSNOOP_NAME_SIZE - 1);

	while (length && (name[length] & 0xc0) == 0x80)
		length--;
	fwrite(name, 1, length, text);
	fputc('\0', text);
}

static void list_names(const struct traced_network *traced, struct nnsnoop_names *names, FILE *text)
{
	const struct queue_set *queues = &traced->plan->layout.paths[0];
	const struct runtime *runtime = traced->plan->runtime;

	names->nr_queues = traced->network->nr_layers ? queues->count : 0;
	for (u32 i = 0; i < names->nr_queues; i++) {
		struct nnsnoop_queue_names *queue = &names->queues[i];
		u32 layer;

		queue->offset = queues->offsets[i];
		for (; (layer = runtime->queued_layer(traced->structure, i, queue->count)) !=
		       NO_LAYER;
		     queue->count++) {
			put_name(text, traced->network->layers[layer].name);
			put_name(text, traced->network->layers[layer].backend ?: "");
		}
	}
}

/* The module knows no names or cgroups, so it is told of each process that BPF finds to match. */
static bool is_narrowed(const struct target_options *targets)
{
	return targets->comm || targets->cgroup;
}

static int send_names(struct sink *sink, struct network *network)
{
	struct bridge *bridge = container_of(sink, struct bridge, sink);
	const struct traced_network *traced =
		hashmap_get(&bridge->session->collector.decoder.networks, network->id);
	struct nnsnoop_names names = { .key = traced->key,
				       .identity = traced->identity,
				       .pid = (s32)network->pid,
				       .network = ++bridge->nr_networks };
	char *text = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&text, &size);

	if (stream)
		list_names(traced, &names, stream);
	if (!stream || fclose(stream)) {
		free(text);
		return fail_no_memory();
	}
	names.text = (uintptr_t)text;
	names.text_size = size;
	if ((is_narrowed(bridge->session->targets.options) &&
	     module_add_process(bridge->module, names.pid)) ||
	    module_set_names(bridge->module, &names))
		notice("network %u of pid %u stays unnamed: %s", names.network, network->pid,
		       error_text());
	free(text);
	return 0;
}

int bridge_open(struct bridge *bridge, struct session *session,
		const struct target_options *targets)
{
	bridge->sink.network = send_names;
	bridge->session = session;
	/* The module knows a descendant by its parents, so orphans must come to us. */
	if (targets->command)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	bridge->module = module_open(targets->command ? NNSNOOP_FOLLOW_CHILDREN :
				     targets->all && !is_narrowed(targets) ? NNSNOOP_ALL_PROCESSES :
									     0);
	return min(bridge->module, 0);
}

static int update_plan(struct bridge *bridge, u32 id, const struct library *library)
{
	/* The module finds a network by a key in a register, which not every runtime has. */
	u64 serial = library && library->plan->sites[0].role == SITE_BEGIN ? library->serial : 0;
	int err = 0;

	if (serial == bridge->handed[id])
		return 0;
	if (bridge->handed[id])
		err = module_remove_plan(bridge->module, id);
	bridge->handed[id] = serial;
	return err || !serial ? err :
				module_add_plan(bridge->module, id, library->plan, library->fd);
}

int bridge_update(struct bridge *bridge)
{
	const struct targets *targets = &bridge->session->targets;
	int err = 0;

	for (; !err && !targets->options->command && bridge->nr_pids < targets->nr_awaited;
	     bridge->nr_pids++)
		err = module_add_process(bridge->module, targets->awaited[bridge->nr_pids].pid);
	for (u32 id = 0; !err && id < MAX_LIBRARIES; id++)
		err = update_plan(bridge, id, targets->libraries.slots[id]);
	return err;
}

void bridge_close(struct bridge *bridge)
{
	close(bridge->module);
}
