/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the records that BPF sends into the model. Makes no system call but to name a process. */
#ifndef NNSNOOP_CAPTURE_DECODER_H
#define NNSNOOP_CAPTURE_DECODER_H

#include "model/model.h"
#include "runtime/functions.h"
#include "util/hashmap.h"

struct capture_totals {
	u64 inferences; /* unfinished ones included */
	u64 unfinished;
	u64 with_layers; /* of a runtime's inferences */
	u64 spans;	 /* outside any inference */
	u64 networks;
	u64 lost_records;
	u64 lost_inferences;
	u64 nr_losses;
	char last_loss[256];
};

struct traced_process {
	u32 serial;
	u32 key;
	u32 pid;
	bool is_ignored;
	bool has_ended;
	bool leader_exited;
	u32 last_tid;
	u64 last_exit_ns;
	u64 blind_from_ns, blind_until_ns; /* its hits went unseen */
	u32 nr_open_graphs, nr_graph_networks;
	struct worker_hit *worker_hits; /* until their graph ends */
	size_t nr_worker_hits, worker_hit_capacity;
};

struct traced_network {
	struct network *network;
	const struct plan *plan;
	struct traced_process *process;
	struct structure *structure;
	u64 key;
	u64 identity;
	u64 declaration; /* counts from 1 once it is declared: a late record can bring an id back */
	bool is_known_by_steps; /* an inference without them goes to another network */
	bool has_warned_of_inputs, has_warned_of_queues;
};

struct traced_thread {
	u32 serial;
	u32 tid;
	struct traced_process *process;
	char comm[COMM_SIZE + 1];
	struct wait_totals waits;
	u32 next_sequence;
	bool has_ended;
	struct frame *frames; /* inferences under way, innermost last */
	size_t nr_frames, frame_capacity;
	struct call *calls; /* the same, of traced functions */
	size_t nr_calls, call_capacity;
	u64 last_call_ns;
	struct graph *graph;
};

/* A hit, with what follows it in the batch. */
struct parsed_hit {
	const struct plan *plan;
	const struct site *site;
	u64 time;
	u64 stack;
	const struct wait_totals *waits;
	const struct begin_detail *detail;
	const struct node_detail *node;
};

struct decoder {
	struct sink *sink;
	const struct plan *plans[MAX_LIBRARIES];
	const struct function_table *functions;
	/* Asked once per process; NULL wants them all. */
	bool (*wants)(struct decoder *decoder, const struct traced_process *process,
		      const char *comm);
	bool omits_steps;
	const char *sampling;		     /* the schedule, if steps are probed only in windows */
	u64 window_from_ns, window_until_ns; /* the latest of them */
	bool wants_workers;
	u64 max_inferences; /* 0 for no limit */
	struct capture_totals totals;

	struct hashmap processes, threads, networks; /* by serial */
	struct hashmap networks_by_key;
	u64 nr_declarations;
	u32 seen_lost_records, seen_lost_inferences;
	u64 unusable_inferences; /* spoiled by a loss, and not yet reported */
	u64 unusable_since;
	u64 last_time;
};

/* @header must be 8-byte aligned, with @size bytes readable. */
int decoder_add(struct decoder *decoder, const struct record_header *header, size_t size, u32 pid,
		u32 tid);
/* Reports what BPF's running totals show to have been lost since the last record. */
int decoder_note_losses(struct decoder *decoder, u32 records, u32 inferences, u64 time);
/* Counts inferences that are known to be incomplete, for the next report of losses. */
void decoder_spoil(struct decoder *decoder, u64 nr_inferences, u64 since);
int decoder_report_loss(struct decoder *decoder, const struct loss *loss);
/* Ends and forgets each process and thread whose has_ended is set. */
int decoder_reap(struct decoder *decoder, u64 time);
/* Takes what a thread had not sent when the capture stopped at @time. */
int decoder_add_remainder(struct decoder *decoder, const struct thread_state *state, u64 time);
/* Inferences of @pid that overlap this time are lost, because hits of theirs may be. */
void decoder_note_blindness(struct decoder *decoder, u32 pid, u64 from_ns, u64 until_ns);
bool decoder_uses_plan(const struct decoder *decoder, const struct plan *plan);
void decoder_release(struct decoder *decoder);

static inline bool decoder_is_full(const struct decoder *decoder)
{
	return decoder->max_inferences &&
	       decoder->totals.inferences - decoder->totals.unfinished >= decoder->max_inferences;
}

static inline bool decoder_was_blind(const struct traced_thread *thread, u64 from_ns, u64 until_ns)
{
	return from_ns < thread->process->blind_until_ns &&
	       until_ns > thread->process->blind_from_ns;
}

static inline void decoder_open_window(struct decoder *decoder, u64 time)
{
	decoder->window_from_ns = time;
	decoder->window_until_ns = UINT64_MAX;
}

static inline void decoder_close_window(struct decoder *decoder, u64 time)
{
	decoder->window_until_ns = min(decoder->window_until_ns, time);
}

/* Whether sampling may have hidden a step between these times. */
static inline bool decoder_left_window(const struct decoder *decoder, u64 from_ns, u64 until_ns)
{
	return decoder->sampling &&
	       (from_ns < decoder->window_from_ns || until_ns >= decoder->window_until_ns);
}

/* hits.c: a thread's hits */
int hits_add_batch(struct decoder *decoder, struct traced_thread *thread,
		   const struct hits_record *batch);
int hits_give_up(struct decoder *decoder, struct traced_thread *thread, const char *reason,
		 u64 time);
void hits_drop(struct decoder *decoder, struct traced_thread *thread);
void hits_release(struct traced_thread *thread);

/* frames.c: those that are in a runtime's inference */
int frames_add_hit(struct decoder *decoder, struct traced_thread *thread,
		   const struct parsed_hit *hit);
void frames_add_waits(struct traced_thread *thread, const struct wait_totals *increase);
int frames_unwind(struct decoder *decoder, struct traced_thread *thread, u64 stack,
		  const char *reason, u64 time);
void frames_drop(struct decoder *decoder, struct traced_thread *thread);
void frames_release(struct traced_thread *thread);

/* calls.c: those that are in traced functions */
int calls_add_hit(struct decoder *decoder, struct traced_thread *thread,
		  const struct parsed_hit *hit);
void calls_add_waits(struct traced_thread *thread, const struct wait_totals *increase);
/* Gives up the calls that lie below @stack. */
int calls_unwind(struct decoder *decoder, struct traced_thread *thread, u64 stack,
		 const char *reason, u64 time);
void calls_drop(struct decoder *decoder, struct traced_thread *thread);
void calls_release(struct traced_thread *thread);

/* graphs.c: those that are in a graph */
int graphs_add_hit(struct decoder *decoder, struct traced_thread *thread,
		   const struct parsed_hit *hit);
void graphs_add_waits(struct traced_thread *thread, const struct wait_totals *increase);
int graphs_close(struct decoder *decoder, struct traced_thread *thread, const char *unfinished,
		 u64 time);
void graphs_drop(struct decoder *decoder, struct traced_thread *thread);
bool graphs_use_plan(const struct traced_thread *thread, const struct plan *plan);
void graphs_release(struct traced_thread *thread);

/* networks.c: a network's life */
int networks_add_record(struct decoder *decoder, const struct traced_thread *thread,
			const struct record_header *header);
/* The process's network for an inference function, or with NULL for its other spans. */
int networks_for_function(struct decoder *decoder, const struct traced_thread *thread,
			  const struct function *function, u64 time, struct network **result);
/* If the process has none with that @hash as its identity, sets a free @id. */
struct traced_network *networks_find_by_structure(const struct decoder *decoder,
						  const struct traced_process *process, u64 hash,
						  u64 *id);
struct traced_network *networks_track(struct decoder *decoder, const struct traced_thread *thread,
				      u64 id, u64 start_ns);
/* With @why_no_layers, only the network's inference times are recorded. */
int networks_declare(struct decoder *decoder, struct traced_network *traced,
		     const char *why_no_layers);
int networks_end(struct decoder *decoder, struct traced_network *traced, u64 time, u32 tid);
void networks_forget(struct decoder *decoder, struct traced_network *traced);
void traced_network_free(void *value);

#endif
