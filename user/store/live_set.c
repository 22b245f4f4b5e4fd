// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "store/live_set.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

struct name {
	u32 pid;
	u32 tid;
	char *text;
	/* A process's name outlasts its main thread while other threads or networks use it. */
	u32 users;
	bool has_exited;
};

static struct live_set *set_of(struct sink *sink)
{
	return container_of(sink, struct live_set, sink);
}

static void free_name(void *value)
{
	struct name *name = value;

	free(name->text);
	free(name);
}

static struct name *find_or_add(struct hashmap *map, u64 key, u32 pid, u32 tid)
{
	struct name *name = hashmap_get(map, key);

	if (name)
		return name;
	name = malloc(sizeof(*name));
	if (!name || hashmap_put(map, key, name)) {
		free(name);
		return NULL;
	}
	*name = (struct name){ pid, tid };
	return name;
}

static int set_text(struct name *name, const char *text)
{
	free(name->text);
	name->text = text ? strdup(text) : NULL;
	return text && !name->text ? fail_no_memory() : 0;
}

static int add_users(struct live_set *set, u32 pid, int change)
{
	struct name *process = find_or_add(&set->processes, pid, pid, pid);

	if (!process)
		return fail_no_memory();
	process->users += change;
	if (!process->users && (process->has_exited || !process->text))
		free_name(hashmap_remove(&set->processes, pid));
	return 0;
}

static int note_process(struct live_set *set, const struct task *task)
{
	struct name *process = find_or_add(&set->processes, task->pid, task->pid, task->pid);

	if (!process)
		return fail_no_memory();
	process->has_exited = task->has_exited;
	return set_text(process, task->name) ?: add_users(set, task->pid, 0);
}

static int note_task(struct sink *sink, const struct task *task)
{
	struct live_set *set = set_of(sink);
	u64 key = (u64)task->pid << 32 | task->tid;
	struct name *thread = hashmap_get(&set->threads, key);

	if (task->tid == task->pid)
		return note_process(set, task);
	if (task->has_exited) {
		if (!thread)
			return 0;
		free_name(hashmap_remove(&set->threads, key));
		return add_users(set, task->pid, -1);
	}
	if (thread)
		return set_text(thread, task->name);
	thread = find_or_add(&set->threads, key, task->pid, task->tid);
	if (!thread)
		return fail_no_memory();
	return add_users(set, task->pid, 1) ?: set_text(thread, task->name);
}

static int note_network(struct sink *sink, struct network *network)
{
	if (hashmap_put(&set_of(sink)->networks, network->id, network))
		return -ENOMEM;
	return add_users(set_of(sink), network_get(network)->pid, 1);
}

static int note_network_end(struct sink *sink, struct network *network, u64 time_ns, u32 tid)
{
	u32 pid = network->pid;

	if (!hashmap_remove(&set_of(sink)->networks, network->id))
		return 0;
	network_put(network);
	return add_users(set_of(sink), pid, -1);
}

static int note_loss(struct sink *sink, const struct loss *loss)
{
	struct live_set *set = set_of(sink);

	if (loss->end_ns < set->last_loss.end_ns)
		return 0;
	snprintf(set->loss_reason, sizeof(set->loss_reason), "from before this file: %s",
		 loss->reason ?: "unknown");
	set->last_loss = (struct loss){ loss->start_ns, loss->end_ns, .reason = set->loss_reason };
	set->owes_loss = false;
	return 0;
}

void live_set_init(struct live_set *set)
{
	*set = (struct live_set){ .sink = { .network = note_network,
					    .network_end = note_network_end,
					    .task = note_task,
					    .loss = note_loss } };
}

static void put_network(void *network)
{
	network_put(network);
}

void live_set_release(struct live_set *set)
{
	hashmap_clear(&set->networks, put_network);
	hashmap_clear(&set->threads, free_name);
	hashmap_clear(&set->processes, free_name);
}

static int send_name(const struct name *name, struct sink *sink, bool has_exited)
{
	struct task task = { name->pid, name->tid, name->text, has_exited };

	return name->text ? sink_call(sink, task, &task) : 0;
}

static int declare_names(const struct hashmap *names, struct sink *sink)
{
	const struct name *name;
	int err = 0;

	hashmap_for_each(names, name)
		err = err ?: send_name(name, sink, false);
	return err;
}

static int compare_ids(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

/* In order, so that reports number the networks alike in every file. */
static int declare_networks(const struct hashmap *networks, struct sink *sink)
{
	u64 *ids = calloc(networks->count + 1, sizeof(*ids));
	const struct network *network;
	size_t count = 0;
	int err = 0;

	if (!ids)
		return fail_no_memory();
	hashmap_for_each(networks, network)
		ids[count++] = network->id;
	qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = 0; i < count && !err; i++)
		err = sink_call(sink, network, hashmap_get(networks, ids[i]));
	free(ids);
	return err;
}

int live_set_declare(struct live_set *set, struct sink *sink)
{
	int err = declare_names(&set->processes, sink) ?: declare_names(&set->threads, sink);

	set->owes_loss = true;
	return err ?: declare_networks(&set->networks, sink);
}

int live_set_send(struct live_set *set, struct sink *sink, const struct inference *inference)
{
	int err = 0;

	if (set->owes_loss && inference->start_ns < set->last_loss.end_ns) {
		set->owes_loss = false;
		err = sink_call(sink, loss, &set->last_loss);
	}
	return err ?: sink_call(sink, inference, inference);
}

struct sweep {
	struct sink *sink;
	int err;
};

static bool forget_if_gone(void *value, void *context)
{
	struct name *process = value;
	struct sweep *sweep = context;

	if (process->users || !kill((pid_t)process->pid, 0) || errno != ESRCH)
		return false;
	sweep->err = sweep->err ?: send_name(process, sweep->sink, true);
	free_name(process);
	return true;
}

int live_set_sweep(struct live_set *set, struct sink *sink)
{
	struct sweep sweep = { sink };

	hashmap_remove_if(&set->processes, forget_if_gone, &sweep);
	return sweep.err;
}
