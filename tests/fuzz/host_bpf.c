// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "tests/fuzz/host_bpf.h"

#include <linux/bpf.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/harness.h"
#include "util/hash.h"

static struct host_target *target;
static union site_cookie current_cookie;

static void *bpf_map_lookup_elem(const void *map, const void *key);
static long bpf_map_update_elem(const void *map, const void *key, const void *value, u64 flags);
static long bpf_map_delete_elem(const void *map, const void *key);

/* As in the kernel, a read that fails leaves zeros. */
static long bpf_probe_read_user(void *to, u32 size, const void *from)
{
	u64 offset = (uintptr_t)from - TARGET_BASE;

	memset(to, 0, size);
	if (offset > target->size || size > target->size - offset)
		return -EFAULT;
	memcpy(to, target->memory + offset, size);
	return 0;
}

static long bpf_probe_read_user_str(char *to, u32 size, const void *from)
{
	u64 offset = (uintptr_t)from - TARGET_BASE;
	size_t length;

	memset(to, 0, size);
	if (offset >= target->size)
		return -EFAULT;
	length = strnlen((const char *)target->memory + offset,
			 min(size - 1, target->size - offset));
	if (length == target->size - offset)
		return -EFAULT;
	memcpy(to, target->memory + offset, length);
	return length + 1;
}

static long output(const struct record_header *header, u64 size)
{
	if (!target->ring_room)
		return -ENOSPC;
	target->ring_room--;
	target->nr_layer_records += header->kind == RECORD_LAYER;
	require(!pipeline_add(target->pipeline, header, size));
	return 0;
}

/* These take the place of bpf_helpers.h. */
#define __BPF_HELPERS__
#define SEC(name)
#define __uint(name, value) char(*(name))[(value) + 1]
#define barrier_var(variable)
#define bpf_loop(count, callback, context, flags) \
	for (u64 turn = 0; turn < (u64)(count) && !callback(turn, context); turn++)
#define bpf_perf_event_output(context, map, flags, data, size) output(data, size)
#define bpf_probe_read_kernel(to, size, from)		       memcpy(to, from, size)
#define bpf_get_current_comm(to, size)			       strncpy(to, "app", size)
#define bpf_get_attach_cookie(context)			       current_cookie.bits
#define bpf_ktime_get_ns()				       (++target->now)
#define bpf_get_current_task()				       target->thread
#define bpf_get_current_pid_tgid()			       (1ULL << 32 | target->thread)
#define bpf_get_smp_processor_id()			       0
#define bpf_get_ns_current_pid_tgid(device, inode, ids, size)  (!!memset(ids, 0, size))
#define bpf_current_task_under_cgroup(map, index)	       1
#define on_exit						       on_task_exit /* the C library has one */

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wsign-compare"
#include "bpf/nnsnoop.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#define HOST_MAP(name)                                                                \
	{                                                                             \
		&(name), sizeof(*(name).key_size) - 1, sizeof(*(name).value_size) - 1 \
	}

static struct host_map {
	const void *definition;
	size_t key_size, value_size;
	struct hashmap values;
} maps[] = { HOST_MAP(layouts), HOST_MAP(processes), HOST_MAP(networks), HOST_MAP(threads),
	     HOST_MAP(blank),	HOST_MAP(walkers),   HOST_MAP(followed) };

static struct host_map *find_map(const void *definition, const void *key, u64 *hash)
{
	struct host_map *map = maps;
	u64 words[2] = { 0 };

	while (map->definition != definition)
		map++;
	memcpy(words, key, map->key_size);
	*hash = hash_mix(hash_mix(0, words[0]), words[1]);
	return map;
}

static void *bpf_map_lookup_elem(const void *map, const void *key)
{
	u64 hash;
	struct host_map *found = find_map(map, key, &hash);

	return hashmap_get(&found->values, hash);
}

static long bpf_map_update_elem(const void *map, const void *key, const void *value, u64 flags)
{
	u64 hash;
	struct host_map *found = find_map(map, key, &hash);
	void *stored = hashmap_get(&found->values, hash);

	if (stored && flags == BPF_NOEXIST)
		return -EEXIST;
	stored = stored ?: malloc(found->value_size);
	require(stored);
	return hashmap_put(&found->values, hash, memcpy(stored, value, found->value_size));
}

static long bpf_map_delete_elem(const void *map, const void *key)
{
	u64 hash;
	struct host_map *found = find_map(map, key, &hash);

	free(hashmap_remove(&found->values, hash));
	return 0;
}

void host_bpf_start(struct host_target *new_target, u8 options)
{
	static const struct layer_buffer zeros;

	target = new_target;
	last_serial = lost_records = lost_inferences = 0;
	is_recording = true;
	wants_workers = options & WITH_WORKERS;
	require(!bpf_map_update_elem(&blank, &(u32){ 0 }, &zeros, BPF_ANY));
	for (u32 i = 0; i < NR_LIBRARIES; i++)
		require(!bpf_map_update_elem(&layouts, &i, &pipeline_plans[i]->layout, BPF_ANY));
}

void host_bpf_hit(u32 library, u32 index, u64 stack, u64 first, u64 second)
{
	const struct site *site = &pipeline_plans[library]->sites[index];
	struct registers registers;

	/* Without TARGET_arm64 the programs read x86-64's registers, of which 7 is rdi. */
	current_cookie = (union site_cookie){ { index, site->role, 7, library, site->path } };
	for (int i = 0; i < NR_SAVED_REGISTERS; i++)
		registers.saved[i] = i == 14 ? first : second;
	registers.saved[SAVED_SP] = stack;
	on_site(&registers);
}

void host_bpf_exit_thread(void)
{
	on_exit(NULL);
}

void host_bpf_stop(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		hashmap_clear(&maps[i].values, free);
}
