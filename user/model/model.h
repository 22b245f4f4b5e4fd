/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The records in the middle of nnsnoop. A live capture and a file are sources of them; writers
 * and reports are sinks. Text is whatever bytes the traced program had, and NULL when unknown.
 * Times are nanoseconds. Process and thread ids are those that ps shows where nnsnoop ran.
 */
#ifndef NNSNOOP_MODEL_MODEL_H
#define NNSNOOP_MODEL_MODEL_H

#include "util/base.h"

/*
 * The calls of traced functions outside any inference are a network of this runtime, in which each
 * call is an inference of one execution. Executions of these operators can nest.
 */
#define SPAN_RUNTIME   "spans"
#define SPAN_CALL      "Call"
#define SPAN_TAIL_CALL "TailCall" /* ended in a jump to a callee, whose time it leaves out */

struct layer {
	char *name;
	char *op; /* "Convolution2d" */
	char *backend;
	char *inputs; /* one word per tensor: "Float32[1,8,8,3] Float32[4]" */
	char *outputs;
	u32 *producers; /* for each input, the index of the layer that feeds it */
	u32 nr_producers;
	bool is_binding; /* an input or output, which has a workload only when a call needs one */
};

struct network {
	u64 id; /* unique within its source, and never reused */
	u32 pid;
	u32 tid; /* the thread that loaded it, or in which it was first seen */
	u64 start_ns;
	bool loaded_earlier;  /* start_ns is the first sighting: the load was not observed */
	char *runtime;	      /* "Arm NN 22.0.0" */
	char *missing;	      /* what could not be recorded of this network, and why */
	char *sampling;	      /* "1s/60s" if only inferences within such windows have executions */
	struct layer *layers; /* producers before consumers */
	u32 nr_layers;
	size_t layer_capacity;
	unsigned int references;
};

/* Time spent off the CPU. The rest of a duration was spent on it. */
struct waits {
	u64 runnable_ns;
	u64 blocked_ns;
	u32 migrations;
	u32 major_faults;
	char rival[16]; /* the task that took the CPU most meanwhile, or "" */
};

struct execution {
	u64 start_ns;
	u64 end_ns;
	u32 layer;
	u32 tid;
	bool unfinished; /* end_ns is only when it was given up */
};

struct inference {
	struct network *network;
	u64 start_ns;
	u64 end_ns;
	u32 tid;
	const char *unfinished; /* why it never ended, or NULL; end_ns is when it was given up */
	const struct execution *executions; /* in the order in which they began */
	u32 nr_executions;
	u32 batch; /* how many tokens or samples it took at once; 0 if that is unknown */
	/* NULL unless the scheduler was followed. Else the inference's, then one per execution. */
	const struct waits *waits;
};

/* Whether it has only its total, and so must stay out of whatever layers are compared with. */
static inline bool is_sampled_out(const struct inference *inference)
{
	return inference->network->sampling && !inference->nr_executions;
}

static inline const struct waits *execution_waits(const struct inference *inference, u32 index)
{
	return inference->waits ? &inference->waits[index + 1] : NULL;
}

/* Something that happened between two times is missing from the stream. */
struct loss {
	u64 start_ns;
	u64 end_ns;
	u64 records;
	u64 inferences;
	const char *reason;
};

/* A thread's name, sent again if it changes. Where tid equals pid it names the process too. */
struct task {
	u32 pid;
	u32 tid;
	const char *name;
	bool has_exited; /* from a live source: this is its last name */
};

/*
 * Each call returns 0, or a negative errno after fail(), which stops the source. Any may be NULL.
 * Records last for the call, except that a network lasts while a reference to it is held.
 * A network comes before its inferences, and network_end() after them if its end was observed.
 */
struct sink {
	int (*network)(struct sink *sink, struct network *network);
	int (*network_end)(struct sink *sink, struct network *network, u64 time_ns, u32 tid);
	int (*inference)(struct sink *sink, const struct inference *inference);
	int (*task)(struct sink *sink, const struct task *task);
	int (*loss)(struct sink *sink, const struct loss *loss);
	/* A live source calls this several times a second: pass on what is buffered. */
	int (*flush)(struct sink *sink);
};

#define sink_call(sink, method, ...) ((sink)->method ? (sink)->method((sink), ##__VA_ARGS__) : 0)

/* An empty network with one reference, or NULL. It owns every string and array put into it. */
struct network *network_new(u64 id);
struct network *network_get(struct network *network);
void network_put(struct network *network);
/* Appends a zeroed layer, or returns NULL. Earlier layers may move. */
struct layer *network_add_layer(struct network *network);
void network_clear_layers(struct network *network);

#endif
