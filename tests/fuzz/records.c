// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The input is a byte of options and a list of actions, each of which BPF or the collector could
 * take. They come in any order, but the clock never runs backwards, so what is written must read
 * back. After DAMAGE, which changes a record's bytes, only the sanitizers judge.
 */
#include <stdlib.h>
#include <string.h>

#include "support/sample.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/pipeline.h"

#define NR_THREADS 4 /* two to a process */

enum verb {
	HIT_ARMNN = LIBRARY_ARMNN,
	HIT_BARE = LIBRARY_BARE_ARMNN,
	HIT_GGML = LIBRARY_GGML,
	HIT_FUNCTION = LIBRARY_FUNCTIONS,
	SEND,
	DROP,
	NETWORK,
	LAYER,
	STRUCTURE_END,
	NETWORK_END,
	REAP,
	WINDOW,
	BLIND,
	DAMAGE,
	NR_VERBS
};

struct action {
	u8 verb, thread;
	u8 a, b, c, d, e; /* the verb's own */
	u8 delay;
};

static struct kernel {
	struct pipeline pipeline;
	u8 options;
	int err;
	u64 now;
	u32 lost_records;
	const struct action *damage; /* to the next record */
	bool is_damaged;
	struct hits_record batches[NR_THREADS];
	struct wait_totals waits[NR_THREADS];
} kernel;

static u32 process_of(const struct action *action)
{
	return 1 + (action->thread % NR_THREADS & ~1);
}

static u32 network_of(const struct action *action, u8 number)
{
	return process_of(action) * 4 + number % 4;
}

static void send_record(const struct action *action, struct record_header *header,
			enum record_kind kind, size_t size)
{
	*header = (struct record_header){ kernel.now,
					  kind,
					  size,
					  process_of(action),
					  1 + action->thread % NR_THREADS,
					  network_of(action, action->a),
					  kernel.lost_records,
					  .comm = { 't', action->thread / NR_THREADS } };
	if (kernel.damage) {
		((u8 *)header)[(kernel.damage->a | kernel.damage->b << 8) % size] =
			kernel.damage->c;
		kernel.damage = NULL;
		kernel.is_damaged = true;
	}
	kernel.err = kernel.err ?: pipeline_add(&kernel.pipeline, header, size);
}

static void send_batch(const struct action *action, enum record_kind kind, bool is_lost)
{
	struct hits_record *batch = &kernel.batches[action->thread % NR_THREADS];
	struct hits_record sent = *batch;

	kernel.lost_records += is_lost;
	if (!is_lost)
		send_record(action, &sent.header, kind,
			    offsetof(struct hits_record, words) + sent.nr_words * sizeof(__u64));
	batch->sequence++;
	batch->nr_words = 0;
}

static void append(struct hits_record *batch, const void *data, size_t size)
{
	memcpy(&batch->words[batch->nr_words], data, size);
	batch->nr_words += size / sizeof(__u64);
}

static void append_begin(struct hits_record *batch, const struct action *action)
{
	struct begin_detail detail = { network_of(action, action->c),
				       { action->d & 3, action->d >> 2 & 7, action->d >> 5 },
				       action->d & 3 };

	append(batch, &detail, sizeof(detail));
	for (u64 i = 0; i < detail.nr_handles; i++)
		append(batch, &(u64){ action->e + i }, sizeof(u64));
}

static void append_node(struct hits_record *batch, const struct action *action)
{
	struct node_detail node = {
		.tensor = action->c,
		.backend = action->b,
		.nr_nodes = action->e & 3,
		.op = action->d & 7,
		.parameter = action->d >> 3,
		.output = { action->e >> 6, { 4, action->b } },
		.sources = { { 0, { 4, 4 } },
			     { NO_TENSOR },
			     { NO_TENSOR },
			     { action->e >> 2 & 3 } },
	};

	snprintf(node.name, sizeof(node.name), "ffn_up-%u", action->c);
	append(batch, &node, sizeof(node));
}

/* @a is the site, @b the depth of the stack. */
static void add_hit(const struct action *action, u32 library)
{
	struct hits_record *batch = &kernel.batches[action->thread % NR_THREADS];
	struct wait_totals *waits = &kernel.waits[action->thread % NR_THREADS];
	u32 index = action->a % (NR_RUNTIME_SITES + 1);
	enum site_role role = pipeline_plans[library]->sites[index].role;
	struct hit hit = { kernel.now,
			   (0x1000ULL - action->b) << STACK_SHIFT | SITE_ID(library, index) };

	/* The gaps in the tables of sites, which real plans do not have. */
	if (library == LIBRARY_GGML && role == SITE_BEGIN && index < NR_RUNTIME_SITES)
		return;
	if (batch->nr_words > BATCH_WORDS / 2)
		send_batch(action, RECORD_HITS, false);
	if (kernel.options & WITH_WAITS)
		hit.stack_and_site |= HIT_HAS_WAITS;
	append(batch, &hit, sizeof(hit));
	if (kernel.options & WITH_WAITS) {
		waits->runnable_ns += action->delay * 300;
		waits->blocked_ns += action->e * 100;
		waits->migrations += action->delay & 1;
		waits->major_faults += action->e & 1;
		waits->rival =
			(struct rival){ { { 'r', action->c, action->d } }, action->delay * 300 };
		append(batch, waits, sizeof(*waits));
	}
	if (role == SITE_BEGIN)
		append_begin(batch, action);
	else if (site_has_node(role))
		append_node(batch, action);
}

/* Layer @b, of type @c, has @d & 3 inputs from the layers before it. */
static void send_layer(const struct action *action)
{
	static struct layer_buffer buffer;
	struct slot_record *slot = (struct slot_record *)buffer.tail;

	buffer.record = (struct layer_record){
		.index = action->b, action->c, action->d & 3, action->d >> 2 & 3, 3, "CpuRef"
	};
	for (u32 i = 0; i < buffer.record.nr_inputs; i++)
		*slot++ = (struct slot_record){ action->b - 1 - i, .type = NO_TENSOR };
	for (u32 i = 0; i < buffer.record.nr_outputs; i++)
		*slot++ = (struct slot_record){
			action->b + 256 * i, 1 + action->b, action->e >> 3, action->e & 7, { 1, 8 }
		};
	memcpy(slot, (char[]){ 'a' + action->b, action->e, 0 }, 3);
	send_record(action, &buffer.record.header, RECORD_LAYER,
		    (char *)slot + 3 - (char *)&buffer);
}

static void reap(const struct action *action)
{
	struct decoder *decoder = &kernel.pipeline.decoder;
	struct traced_process *process = hashmap_get(&decoder->processes, process_of(action));
	struct traced_thread *thread =
		hashmap_get(&decoder->threads, 1 + action->thread % NR_THREADS);

	if (process && action->a)
		process->has_ended = true;
	else if (thread)
		thread->has_ended = true;
	kernel.err = decoder_reap(decoder, kernel.now);
	decoder_uses_plan(decoder, pipeline_plans[action->b % NR_LIBRARIES]);
}

static void act(const struct action *action)
{
	static const enum record_kind kinds[] = { RECORD_HITS, RECORD_THREAD_EXIT,
						  RECORD_THREAD_EXEC };
	struct network_record network = { .key = action->c,
					  .start_time = kernel.now,
					  .library = action->b % (NR_LIBRARIES + 1),
					  .load_observed = action->d & 1 };
	struct structure_end_record end = { .status = action->d, action->b, action->c };
	struct decoder *decoder = &kernel.pipeline.decoder;

	kernel.now += action->delay * NSEC_PER_USEC;
	switch (action->verb % NR_VERBS) {
	case SEND:
	case DROP:
		return send_batch(action, kinds[action->a % 3], action->verb % NR_VERBS == DROP);
	case NETWORK:
		return send_record(action, &network.header, RECORD_NETWORK, sizeof(network));
	case LAYER:
		return send_layer(action);
	case STRUCTURE_END:
		return send_record(action, &end.header, RECORD_STRUCTURE_END, sizeof(end));
	case NETWORK_END:
		return send_record(action, &end.header, RECORD_NETWORK_END, sizeof(end.header));
	case REAP:
		return reap(action);
	case WINDOW:
		return action->a ? decoder_open_window(decoder, kernel.now) :
				   decoder_close_window(decoder, kernel.now);
	case BLIND:
		return decoder_note_blindness(decoder, FIRST_PID + process_of(action), kernel.now,
					      kernel.now + action->a * NSEC_PER_USEC);
	case DAMAGE:
		kernel.damage = action;
		return;
	default:
		return add_hit(action, action->verb % NR_VERBS);
	}
}

/* The caller frees the recording's data. */
static void play(const u8 *data, size_t size)
{
	kernel = (struct kernel){ .options = *data, .now = NSEC_PER_SEC };
	pipeline_start(&kernel.pipeline, kernel.options);
	for (size_t at = 1; !kernel.err && at + sizeof(struct action) <= size;
	     at += sizeof(struct action))
		act((const struct action *)(data + at));
	for (u8 thread = 0; thread < NR_THREADS; thread++)
		if (kernel.batches[thread].nr_words)
			send_batch(&(struct action){ .thread = thread }, RECORD_HITS, false);
	pipeline_finish(&kernel.pipeline, kernel.now);
}

static bool run(const u8 *data, size_t size)
{
	if (!size)
		return false;
	play(data, size);
	if (!kernel.is_damaged) {
		require(!kernel.err);
		pipeline_verify(&kernel.pipeline);
	}
	free(kernel.pipeline.recording.data);
	return kernel.pipeline.decoder.totals.inferences;
}

/* clang-format off */
#define HIT(verb, thread, site, depth, ...) verb, thread, site, depth, __VA_ARGS__
#define PLAIN(verb, site, depth, delay) HIT(verb, 0, site, depth, 0, 0, 0, delay)
#define ARMNN_INFERENCE(delay, last) \
	HIT(HIT_ARMNN, 0, SITE_BEGIN, 0, 0, 1 | 1 << 2 | 1 << 5, 1, 9), \
	PLAIN(HIT_ARMNN, SITE_FIRST, 0, 1), PLAIN(HIT_ARMNN, SITE_STEP, 0, 2), \
	PLAIN(HIT_ARMNN, SITE_STEP, 0, delay), PLAIN(HIT_ARMNN, SITE_STEP, 0, 2), \
	PLAIN(HIT_ARMNN, last, 0, 1), PLAIN(SEND, 0, 0, 1)
#define GGML_INFERENCE(batch) \
	PLAIN(HIT_GGML, SITE_GRAPH, 0, 9), HIT(HIT_GGML, 0, SITE_SPLIT, 0, 1, 1, 2, 1), \
	HIT(HIT_GGML, 0, SITE_NODE, batch, 1, 1, 0, 1), HIT(HIT_GGML, 1, SITE_NODE, 0, 1, 0, 0, 1), \
	SEND, 1, 0, 0, 0, 0, 0, 0, HIT(HIT_GGML, 0, SITE_FUSED_NODE, 0, 2, 2, 0, 20), \
	PLAIN(HIT_GGML, SITE_SPLIT_END, 0, 5), HIT(HIT_GGML, 0, SITE_SPLIT, 0, 3, 3, 2, 1), \
	PLAIN(HIT_GGML, SITE_GRAPH_END, 0, 9), PLAIN(SEND, 0, 0, 1)

static const u8 armnn_actions[] = {
	NETWORK, 0, 0, 0, 1, 1, 0, 1,
	LAYER, 0, 0, 0, OP_INPUT, 4, 2, 1,
	LAYER, 0, 0, 1, OP_ADDITION, 5, 10, 1,
	LAYER, 0, 0, 2, OP_OUTPUT, 1, 0, 1,
	STRUCTURE_END, 0, 0, 3, 1, STRUCTURE_WHOLE, 0, 1,
	ARMNN_INFERENCE(20, SITE_END), ARMNN_INFERENCE(200, SITE_END), PLAIN(DROP, 0, 0, 1),
	ARMNN_INFERENCE(30, SITE_END), PLAIN(WINDOW, 0, 0, 1), ARMNN_INFERENCE(30, SITE_THROW),
	PLAIN(NETWORK_END, 0, 0, 1), PLAIN(SEND, 1, 0, 1), PLAIN(REAP, 1, 0, 1),
};

/* Its first graph has no nodes. */
static const u8 ggml_actions[] = {
	PLAIN(HIT_GGML, SITE_GRAPH, 0, 1), PLAIN(HIT_GGML, SITE_GRAPH_END, 0, 1),
	GGML_INFERENCE(8), GGML_INFERENCE(1), GGML_INFERENCE(1),
};

static const u8 function_actions[] = {
	PLAIN(HIT_FUNCTION, 3, 0, 5), PLAIN(HIT_FUNCTION, 4, 0, 5), PLAIN(HIT_FUNCTION, 0, 0, 5),
	PLAIN(HIT_FUNCTION, 3, 1, 5), PLAIN(HIT_FUNCTION, 6, 2, 5), PLAIN(HIT_FUNCTION, 8, 2, 5),
	PLAIN(HIT_FUNCTION, 4, 1, 5), PLAIN(HIT_FUNCTION, 6, 1, 5), PLAIN(HIT_FUNCTION, 1, 0, 5),
};
/* clang-format on */

static const struct {
	u8 options;
	const u8 *actions;
	size_t size;
} seeds[] = {
	{ WITH_WAITS, armnn_actions, sizeof(armnn_actions) },
	{ WITH_SAMPLING, armnn_actions, sizeof(armnn_actions) },
	{ WITH_WAITS, ggml_actions, sizeof(ggml_actions) },
	{ WITH_WORKERS | WITH_SAMPLING, ggml_actions, sizeof(ggml_actions) },
	{ WITH_WAITS, function_actions, sizeof(function_actions) },
};

static void make_seeds(seed_receiver *receive)
{
	u8 seed[1024];

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++) {
		*seed = seeds[i].options;
		memcpy(seed + 1, seeds[i].actions, seeds[i].size);
		receive(seed, 1 + seeds[i].size);
	}
}

static seed_receiver *capture_receiver;

static void pass_capture(const void *seed, size_t size)
{
	play(seed, size);
	capture_receiver(kernel.pipeline.recording.data, kernel.pipeline.recording.size);
	free(kernel.pipeline.recording.data);
}

void records_make_captures(seed_receiver *receive)
{
	capture_receiver = receive;
	make_seeds(pass_capture);
}

/* Repeats an action elsewhere, drops one, or gives one a small operand. */
static size_t mutate(u8 *data, size_t size, size_t capacity, u64 seed)
{
	size_t count = size ? (size - 1) / sizeof(struct action) : 0;
	struct action *actions = (struct action *)(data + 1), *to, copy;

	if (!count)
		return size;
	to = &actions[sample_random(&seed, count)];
	copy = actions[sample_random(&seed, count)];
	switch (sample_random(&seed, 3)) {
	case 0:
		memmove(to, to + 1, data + size - (u8 *)(to + 1));
		return size - sizeof(copy);
	case 1:
		if (capacity - size < sizeof(copy))
			return size;
		memmove(to + 1, to, data + size - (u8 *)to);
		*to = copy;
		return size + sizeof(copy);
	default:
		((u8 *)to)[sample_random(&seed, sizeof(*to))] = sample_random(&seed, 16);
		return size;
	}
}

const struct harness records_harness = { "records", run, make_seeds, mutate };
