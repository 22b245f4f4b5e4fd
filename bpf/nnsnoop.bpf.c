// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Logs probe hits into a batch per thread, and sends the batch when it is full or an inference
 * ends. The collector works out what the hits mean. Nothing here writes to the traced program.
 */
#include "bpf/ggml.h"
#include "bpf/sched.h"
#include "bpf/tasks.h"
#include "bpf/walk.h"

#define HIT_WORDS    (sizeof(struct hit) / sizeof(__u64))
#define DETAIL_WORDS (sizeof(struct begin_detail) / sizeof(__u64))

#define NODE_WORDS (sizeof(struct node_detail) / sizeof(__u64))

bool wants_workers;

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Two attachments can share one breakpoint, as overlays of one file do. They run one after the
 * other for the same trap, and only the first counts.
 */
static __always_inline bool is_echo(struct thread_state *thread, struct registers *registers,
				    union site_cookie cookie)
{
	__u64 address = registers->saved[SAVED_IP];

	if (address == thread->last_address && cookie.role == thread->last_role &&
	    cookie.attachment != thread->last_attachment)
		return true;
	thread->last_address = address;
	thread->last_role = cookie.role;
	thread->last_attachment = cookie.attachment;
	return false;
}

/* Room for @words more in the batch, which the caller then counts. */
static __always_inline struct hit *reserve(void *context, struct thread_state *thread, __u64 words)
{
	__u64 used;

	if (thread->batch.nr_words > BATCH_WORDS - words)
		send_batch(context, thread, RECORD_HITS);
	used = thread->batch.nr_words;
	barrier_var(used);
	return used > BATCH_WORDS - words ? NULL : (struct hit *)&thread->batch.words[used];
}

/* Returns the words used. */
static __always_inline __u64 stamp(struct thread_state *thread, struct hit *hit,
				   struct registers *registers, union site_cookie cookie)
{
	hit->stack_and_site =
		registers->saved[SAVED_SP] << STACK_SHIFT | SITE_ID(cookie.library, cookie.site);
	if (follows_scheduler)
		return HIT_WORDS +
		       stamp_with_waits(thread, hit,
					site_opens_call(cookie.role) || site_has_node(cookie.role));
	hit->time = bpf_ktime_get_ns();
	return HIT_WORDS;
}

static __always_inline bool begins_inference(union site_cookie cookie)
{
	return cookie.role == SITE_GRAPH || (cookie.role == SITE_CALL && cookie.path);
}

/* A detail comes after the totals of waiting, which such a hit always has if they are followed. */
static __always_inline void *detail_of(struct hit *hit)
{
	return (__u64 *)(hit + 1) + (follows_scheduler ? WAIT_WORDS : 0);
}

/* A worker passes no end of the graph at which its batch could be sent, so each hit goes at once.
 */
static __always_inline void log_node(struct registers *registers, union site_cookie cookie)
{
	__u64 task = bpf_get_current_task();
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);
	__u32 library = thread ? thread->graph_library - 1 : MAX_LIBRARIES;
	const struct object_layout *layout = bpf_map_lookup_elem(&layouts, &library);
	struct node_detail *node;
	struct hit *hit;
	__u64 operand;
	bool is_lost;

	if (!layout)
		thread = wants_workers && cookie.role == SITE_NODE ?
				 enrol_thread(registers, &is_lost) :
				 NULL;
	if (!thread || (layout && !(layout->parts & LAYOUT_GGML)) ||
	    is_echo(thread, registers, cookie))
		return;
	hit = reserve(registers, thread, HIT_WORDS + WAIT_WORDS + NODE_WORDS);
	if (!hit)
		return;
	node = detail_of(hit);
	/* A fused pair has its second tensor, the result, as its third argument. */
	operand = read_argument(registers, 1 + cookie.path);
	node->tensor = operand;
	if (layout && cookie.role == SITE_SPLIT)
		describe_split(&layout->ggml, read_argument(registers, 0), operand, node);
	else if (layout)
		describe_node(&layout->ggml, operand, node);
	thread->batch.nr_words += stamp(thread, hit, registers, cookie) + NODE_WORDS;
	if (!layout)
		send_batch(registers, thread, RECORD_HITS);
}

static __always_inline void log_hit(struct registers *registers, union site_cookie cookie)
{
	__u64 task = bpf_get_current_task();
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);
	struct hit *hit;

	if (!thread || is_echo(thread, registers, cookie))
		return;
	hit = reserve(registers, thread, HIT_WORDS + WAIT_WORDS);
	if (!hit)
		return;
	thread->batch.nr_words += stamp(thread, hit, registers, cookie);
	thread->nr_begins += begins_inference(cookie);
	if (cookie.role == SITE_GRAPH || cookie.role == SITE_GRAPH_END)
		thread->graph_library = cookie.role == SITE_GRAPH ? cookie.library + 1 : 0;
	if (cookie.role != SITE_FIRST && cookie.role != SITE_STEP &&
	    cookie.role != SITE_SPLIT_END && !site_opens_call(cookie.role))
		send_batch(registers, thread, RECORD_HITS);
}

/* A copy workload holds pairs of tensor handles: source, then destination. */
static __always_inline void read_handles(const struct object_layout *layout, __u64 queue,
					 struct begin_detail *detail)
{
	__u64 *handles = (__u64 *)(detail + 1);

	for (int i = 0; i < MAX_HANDLES && i < detail->lengths[0]; i++) {
		__u64 workload = read_pointer(queue + i * sizeof(__u64));

		handles[i] =
			read_pointer(read_pointer(workload + layout->copy_pairs) + sizeof(__u64));
		detail->nr_handles = i + 1;
	}
}

static __always_inline void log_begin(struct registers *registers, union site_cookie cookie,
				      struct thread_state *thread, struct walk *walk, __u64 key)
{
	const struct queue_set *queues = &walk->layout->paths[cookie.path % MAX_PATHS];
	struct hit *hit =
		reserve(registers, thread, HIT_WORDS + WAIT_WORDS + DETAIL_WORDS + MAX_HANDLES);
	struct begin_detail *detail;
	__u64 begin = 0;

	if (!hit)
		return;
	detail = detail_of(hit);
	*detail = (struct begin_detail){ .network = walk->network->serial };
	for (int i = MAX_QUEUES - 1; i >= 0; i--)
		if (i < queues->count)
			detail->lengths[i] = vector_bytes(key + queues->offsets[i], &begin) >> 3;
	if (queues->count == MAX_QUEUES && (walk->layout->parts & LAYOUT_COPIES))
		read_handles(walk->layout, begin, detail);
	thread->batch.nr_words +=
		stamp(thread, hit, registers, cookie) + DETAIL_WORDS + detail->nr_handles;
	thread->nr_begins++;
}

static __always_inline struct network_state *add_network(const struct network_key *key,
							 bool is_load, __u64 flags)
{
	struct network_state fresh = {
		.start_time = bpf_ktime_get_ns(),
		.serial = next_serial(),
		.load_observed = is_load,
	}, *network;

	bpf_map_update_elem(&networks, key, &fresh, flags);
	network = bpf_map_lookup_elem(&networks, key);
	if (!network)
		__sync_fetch_and_add(&table_overflows, 1);
	return network;
}

static __always_inline struct network_state *find_network(const struct object_layout *layout,
							  const struct network_key *key)
{
	struct network_state *network = bpf_map_lookup_elem(&networks, key);
	__u64 identity = follow_chain(&layout->identity, key->address);

	if (!network)
		network = add_network(key, false, BPF_NOEXIST);
	else if (identity && network->identity && network->identity != identity)
		network = add_network(key, false, BPF_ANY);
	if (network && identity)
		network->identity = identity;
	return network;
}

static __always_inline void retire_network(struct walk *walk, const struct network_key *key)
{
	struct record_header record = { .network = walk->network->serial };

	send(walk->context, walk->thread, &record, RECORD_NETWORK_END, sizeof(record));
	bpf_map_delete_elem(&networks, key);
}

/* Returns false if an inference that should have been recorded will not be. */
static __always_inline bool handle_keyed_site(struct registers *registers, union site_cookie cookie)
{
	struct walk walk = { .context = registers };
	__u32 library = cookie.library;
	struct thread_state *thread;
	struct network_key key;
	bool is_lost = false;

	thread = enrol_thread(registers, &is_lost);
	walk.layout = bpf_map_lookup_elem(&layouts, &library);
	if (!thread || !walk.layout)
		return !is_lost;
	if (is_echo(thread, registers, cookie))
		return true;
	walk.thread = thread;
	key.address = untagged(read_register(registers, cookie.key_register));
	key.process = thread->batch.header.process;
	if (cookie.role == SITE_LOAD)
		return add_network(&key, true, BPF_ANY);
	walk.network = find_network(walk.layout, &key);
	if (!walk.network) {
		/* A gap in the sequence keeps this inference's hits from going to another. */
		send_batch(registers, thread, RECORD_HITS);
		thread->batch.sequence++;
		return false;
	}
	if (!walk.network->is_described)
		describe_network(&walk, key.address, library);
	if (cookie.role == SITE_RETIRE)
		retire_network(&walk, &key);
	else
		log_begin(registers, cookie, thread, &walk, key.address);
	return true;
}

SEC("uprobe")
int on_site(struct registers *registers)
{
	union site_cookie cookie = { .bits = bpf_get_attach_cookie(registers) };
	bool is_lost = false;

	if (!is_recording)
		return 0;
	if ((cookie.role == SITE_CALL || cookie.role == SITE_GRAPH) &&
	    !enrol_thread(registers, &is_lost)) {
		if (is_lost && begins_inference(cookie))
			__sync_fetch_and_add(&lost_inferences, 1);
		return 0;
	}
	if (site_has_node(cookie.role))
		log_node(registers, cookie);
	else if (!site_has_key(cookie.role))
		log_hit(registers, cookie);
	else if (!handle_keyed_site(registers, cookie) && cookie.role == SITE_BEGIN)
		__sync_fetch_and_add(&lost_inferences, 1);
	return 0;
}
