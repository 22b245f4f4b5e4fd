// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The input is a traced process: the probes that it hits, and then its memory. The real BPF code
 * reads its objects, and whatever they hold, the capture must read back.
 */
#include <stdlib.h>
#include <string.h>

#include "support/sample.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/host_bpf.h"

#define NR_HITS 32

struct script {
	u8 options;
	u8 padding[7];
	struct scripted_hit {
		u8 site; /* plus one, or 0 for none; Arm NN's or ggml's, by its role */
		u8 thread_and_depth;
		u8 ring_room; /* minus one, so that 0 is for no limit */
		u8 is_bare;
		u16 first, second; /* offsets in the memory */
	} hits[NR_HITS];
};

static void play_hit(struct host_target *target, const struct scripted_hit *hit)
{
	u32 site = (hit->site - 1) % (NR_RUNTIME_SITES + 1);
	bool is_ggml = site >= SITE_GRAPH && site != SITE_ASYNC_BEGIN;

	target->thread = 1 + hit->thread_and_depth % 2;
	target->ring_room = hit->ring_room - 1U;
	target->nr_layer_records = 0;
	if (site == NR_RUNTIME_SITES)
		host_bpf_exit_thread();
	else
		host_bpf_hit(is_ggml ? LIBRARY_GGML : hit->is_bare & 1, site,
			     0x1000 - hit->thread_and_depth / 2, TARGET_BASE + hit->first,
			     TARGET_BASE + hit->second);
	/* The traced thread waits for the walk, so it must not go round a cycle. */
	require(target->nr_layer_records <= target->size);
}

static bool run(const u8 *data, size_t size)
{
	static struct pipeline pipeline;
	struct host_target target;
	struct script script;

	if (size < sizeof(script))
		return false;
	memcpy(&script, data, sizeof(script));
	target = (struct host_target){ data + sizeof(script), size - sizeof(script), &pipeline };
	pipeline_start(&pipeline, script.options);
	host_bpf_start(&target, script.options);
	for (int i = 0; i < NR_HITS; i++)
		if (script.hits[i].site)
			play_hit(&target, &script.hits[i]);
	host_bpf_stop();
	pipeline_finish(&pipeline, target.now);
	pipeline_verify(&pipeline);
	free(pipeline.recording.data);
	return pipeline.decoder.totals.with_layers;
}

static struct {
	struct script script;
	u64 memory[1024];
} seed;
static size_t nr_words, nr_hits;

static u64 *word_at(u64 address)
{
	return &seed.memory[(address - TARGET_BASE) / sizeof(u64)];
}

/* Returns the address of the copy. */
static u64 put(const void *data, size_t size)
{
	u64 address = TARGET_BASE + nr_words * sizeof(u64);

	memcpy(word_at(address), data, size);
	nr_words += (size + 7) / sizeof(u64);
	return address;
}

#define OBJECT(...) put((u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static void script_hit(u32 site, u64 first, u64 second)
{
	seed.script.hits[nr_hits++] = (struct scripted_hit){ site + 1, .first = first - TARGET_BASE,
							     .second = second - TARGET_BASE };
}

static void append_node(u64 head, u64 layer)
{
	u64 last = word_at(head)[1], node = OBJECT(head, last, layer);

	word_at(last)[0] = word_at(head)[1] = node;
}

/* Returns its output slot. The offsets are those of the plan in pipeline.c. */
static u64 add_layer(u64 head, const char *name, u32 type, u64 source, u64 handle)
{
	u64 tensor = 1 | 2ULL << 32, sizes = 1 | 8ULL << 32;
	u64 input = OBJECT(source, type == OP_OUTPUT, tensor, sizes, 0, 0);
	u64 handler = OBJECT(handle, tensor, sizes, 0, 0), output = OBJECT(handler);
	u64 text = put(name, strlen(name) + 1), backend = put("CpuRef", 7);

	append_node(head, OBJECT(text, backend, input, input + (source ? 48 : 0), output,
				 output + (type == OP_OUTPUT ? 0 : 8), type));
	return output;
}

/* One of its two inputs is imported, and its constant has no workload. */
static void build_armnn(const char *name)
{
	u64 head = OBJECT(0, 0), pairs = OBJECT(0, 0x52), copy = OBJECT(pairs);
	u64 queue = OBJECT(copy), source;
	u64 key = OBJECT(queue, queue + 8, queue, queue + 8, queue, queue + 8, 99, head);

	word_at(head)[0] = word_at(head)[1] = head;
	add_layer(head, "imported", OP_INPUT, 0, 0x51);
	add_layer(head, "weights", OP_CONSTANT, 0, 0);
	source = add_layer(head, "copied", OP_INPUT, 0, 0x52);
	add_layer(head, "out", OP_OUTPUT, add_layer(head, name, OP_ADDITION, source, 0), 0);
	script_hit(SITE_LOAD, key, key);
	for (int i = 0; i < 2; i++) {
		script_hit(i ? SITE_ASYNC_BEGIN : SITE_BEGIN, key, key);
		script_hit(SITE_FIRST, key, key);
		for (int step = 0; step < (i ? 1 : 3); step++)
			script_hit(SITE_STEP, key, key);
		script_hit(SITE_END, key, key);
	}
	script_hit(SITE_RETIRE, key, key);
}

/* The list never comes back to its head, although each link has its link back. */
static void build_cycle(const char *name)
{
	u64 head = OBJECT(0, 0), key = OBJECT(0, 0, 0, 0, 0, 0, 99, head), node;

	word_at(head)[0] = word_at(head)[1] = head;
	add_layer(head, name, OP_OUTPUT, 0, 0);
	node = word_at(head)[0];
	word_at(node)[0] = word_at(node)[1] = node;
	script_hit(SITE_BEGIN, key, key);
	/* So that something is recorded. */
	build_armnn(name);
}

static u64 add_tensor(const char *name, u64 op, u64 source)
{
	u64 tensor = OBJECT(op << 32, 4, 4, 1, 1, 0, source, source, 0, 0);
	char text[64] = "";

	snprintf(text, sizeof(text), "%s", name);
	put(text, sizeof(text));
	return tensor;
}

static void build_ggml(const char *name)
{
	u64 product = add_tensor(name, 1, add_tensor("weights", 0, 0));
	u64 relu = add_tensor("relu", 2, product), nodes = OBJECT(product, relu);
	u64 graph = OBJECT(2, nodes), backend = OBJECT(0x7000);

	for (int i = 0; i < 2; i++) {
		script_hit(SITE_GRAPH, backend, graph);
		script_hit(SITE_SPLIT, backend, graph);
		script_hit(SITE_NODE, backend, product);
		script_hit(SITE_FUSED_NODE, backend, relu);
		script_hit(SITE_SPLIT_END, backend, graph);
		script_hit(SITE_SPLIT, backend, graph);
		script_hit(SITE_GRAPH_END, backend, graph);
	}
}

static void offer(seed_receiver *receive, void (*build)(const char *name), const char *name)
{
	memset(&seed, 0, sizeof(seed));
	nr_words = nr_hits = 0;
	build(name);
	receive(&seed, sizeof(seed.script) + nr_words * sizeof(u64));
}

static void make_seeds(seed_receiver *receive)
{
	static char long_name[MAX_NAME_SIZE + 3];

	offer(receive, build_armnn, "sum");
	offer(receive, build_armnn, memset(long_name, '\\', sizeof(long_name) - 1));
	offer(receive, build_cycle, "round");
	offer(receive, build_ggml, "ffn_up-0");
}

/* Makes a word point at another, or gives it another's value. */
static size_t mutate(u8 *data, size_t size, size_t capacity, u64 random)
{
	u8 *memory = data + sizeof(struct script);
	u32 count = size > sizeof(struct script) ? (size - sizeof(struct script)) / 8 : 0;
	u64 other, address;

	if (!count)
		return size;
	other = 8ULL * sample_random(&random, count);
	address = TARGET_BASE + other;
	memmove(memory + 8UL * sample_random(&random, count),
		sample_random(&random, 2) ? (u8 *)&address : memory + other, 8);
	return size;
}

const struct harness graph_harness = { "graph", run, make_seeds, mutate };
