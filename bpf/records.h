/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Everything that the BPF programs and user space share. */
#ifndef NNSNOOP_BPF_RECORDS_H
#define NNSNOOP_BPF_RECORDS_H

#include <linux/types.h>

#define MAX_LIBRARIES 64
#define MAX_PROCESSES 4096
#define MAX_THREADS   8192
#define MAX_NETWORKS  8192
#define MAX_LAYERS    100000

enum site_role {
	SITE_BEGIN, /* an inference begins; a register holds its network's key */
	SITE_FIRST, /* its first workload is about to run */
	SITE_STEP,  /* a workload has returned, and the next one, if any, begins */
	SITE_END,
	SITE_THROW,  /* a workload has thrown */
	SITE_LOAD,   /* a network is being built at the key */
	SITE_RETIRE, /* the network at the key is about to be destroyed */
	SITE_GRAPH,  /* an inference begins whose network is known only from its nodes */
	SITE_GRAPH_END,
	SITE_SPLIT, /* a backend is given a part of it */
	SITE_SPLIT_END,
	SITE_NODE, /* a thread begins a node, which ends the one before */
	SITE_CALL, /* a traced function is entered */
	SITE_RETURN,
	SITE_TAIL_CALL, /* it leaves by a jump to another */
	NR_SITE_ROLES,
};

static inline int site_has_key(enum site_role role)
{
	return role == SITE_BEGIN || role == SITE_LOAD || role == SITE_RETIRE;
}

static inline int site_opens_call(enum site_role role)
{
	return role == SITE_BEGIN || role == SITE_GRAPH || role == SITE_CALL;
}

static inline int site_has_node(enum site_role role)
{
	return role == SITE_SPLIT || role == SITE_NODE;
}

/* What a probe tells the BPF program about itself. */
union site_cookie {
	struct {
		__u16 site; /* its index in the plan */
		__u8 role;
		__u8 key_register;
		__u8 library;
		__u8 path; /* of a SITE_CALL: whether it is an inference */
		__u16 attachment;
	};
	__u64 bits;
};

/* A path is one way of running a network. It runs the workloads of its queues, in order. */
#define MAX_PATHS  2
#define MAX_QUEUES 3
#define MAX_CHAIN  4

struct queue_set {
	__u32 count;
	__u32 offsets[MAX_QUEUES]; /* from the key, of a begin and an end pointer */
};

/* Starting from the key: add an offset and load, @length times. */
struct load_chain {
	__u32 length;
	__u32 offsets[MAX_CHAIN];
};

enum layout_part {
	LAYOUT_GRAPH = 1 << 0,
	LAYOUT_BACKEND = 1 << 1,
	LAYOUT_SLOTS = 1 << 2,
	LAYOUT_TENSORS = 1 << 3,
	LAYOUT_OVERRIDES = 1 << 4,
	LAYOUT_COPIES = 1 << 5,
	LAYOUT_GGML = 1 << 6,
};

#define NR_VIEW_OPS 5

struct ggml_layout {
	__u32 type, sizes, op, parameters, sources, name; /* of a tensor */
	__u32 graph_length, graph_nodes;
	__u32 backend_name;	     /* a pointer to a function in the backend's library */
	__u32 view_ops[NR_VIEW_OPS]; /* operators that compute nothing; the first is NONE */
};

/* Where things are in one build's objects. Only the offsets of @parts mean anything. */
struct object_layout {
	__u32 parts;
	struct queue_set paths[MAX_PATHS];
	struct load_chain identity; /* differs between networks that reuse an address */
	struct load_chain graph;
	__u32 graph_layers, node_layer;
	__u32 layer_name, layer_type, layer_backend;
	__u32 layer_inputs, input_size, input_connection;
	__u32 input_is_overridden, input_override;
	__u32 layer_outputs, output_size, output_handler, handler_tensor;
	__u32 tensor_type, tensor_rank, tensor_dimensions;
	__u32 copy_pairs;
	struct ggml_layout ggml;
};

enum record_kind {
	RECORD_THREAD,
	RECORD_THREAD_EXIT, /* its last batch of hits */
	RECORD_THREAD_EXEC, /* the same; its name is the new program's by then, and is left out */
	RECORD_HITS,
	RECORD_NETWORK,
	RECORD_LAYER,
	RECORD_STRUCTURE_END,
	RECORD_NETWORK_END,
};

#define COMM_SIZE 16

/* Ids here are serial numbers. Process and thread ids come with the perf sample. */
struct record_header {
	__u64 time;
	__u16 kind;
	__u16 size;
	__u32 process;
	__u32 thread;
	__u32 network;
	/* Running totals, which place a loss in the stream. */
	__u32 lost_records;
	__u32 lost_inferences;
	__u32 process_key; /* in the map of processes */
	__u32 padding;
	char comm[COMM_SIZE];
};

struct network_record {
	struct record_header header;
	__u64 key;
	__u64 identity;
	__u64 start_time;
	__u32 library;
	__u32 load_observed;
};

enum structure_status {
	STRUCTURE_WHOLE,
	STRUCTURE_NO_LAYOUT,
	STRUCTURE_UNREADABLE,
	STRUCTURE_TOO_LARGE,
};

struct structure_end_record {
	struct record_header header;
	__u32 status;
	__u32 nr_layers;
	__u32 main_queue_length;
	__u32 padding;
};

#define MAX_DIMENSIONS 6
#define MAX_SLOTS      512
#define MAX_NAME_SIZE  4096
#define BACKEND_SIZE   64
#define NO_TENSOR      0xffffffff

struct slot_record {
	__u64 output_slot; /* for an input, the one that it is connected to */
	__u64 handle;
	__u32 type; /* NO_TENSOR for an input that has its producer's */
	__u32 rank;
	__u32 dimensions[MAX_DIMENSIONS];
};

/* Followed by its input slots, its output slots and its name, as in struct layer_buffer. */
struct layer_record {
	struct record_header header;
	__u32 index;
	__u32 type;
	__u16 nr_inputs;
	__u16 nr_outputs;
	__u32 name_size; /* with the NUL; above MAX_NAME_SIZE + 1 if it was cut */
	char backend[BACKEND_SIZE];
};

struct layer_buffer {
	struct layer_record record;
	char tail[MAX_SLOTS * sizeof(struct slot_record) + MAX_NAME_SIZE + 8];
};

union task_name {
	char text[COMM_SIZE];
	__u64 words[2];
};

/* A running vote, which a task that had the CPU for more than half of the time is sure to win. */
struct rival {
	union task_name name;
	__u64 lead_ns;
};

static inline void rival_vote(struct rival *rival, const union task_name *name, __u64 ns)
{
	if (rival->name.words[0] == name->words[0] && rival->name.words[1] == name->words[1]) {
		rival->lead_ns += ns;
	} else if (rival->lead_ns >= ns) {
		rival->lead_ns -= ns;
	} else {
		rival->name = *name;
		rival->lead_ns = ns - rival->lead_ns;
	}
}

/* A thread's totals since it was first seen; but its rival since they were last sent. */
struct wait_totals {
	__u64 runnable_ns;
	__u64 blocked_ns;
	__u32 migrations;
	__u32 major_faults;
	struct rival rival;
};

#define WAIT_WORDS (sizeof(struct wait_totals) / sizeof(__u64))

/* One probe hit. After it come any struct wait_totals, then a SITE_BEGIN's struct begin_detail. */
struct hit {
	__u64 time;
	__u64 stack_and_site; /* stack pointer << STACK_SHIFT | HIT_HAS_WAITS | site id */
};

#define HIT_HAS_WAITS		0x80000
#define STACK_SHIFT		20
#define SITE_INDEX_BITS		13
#define SITE_ID(library, index) ((library) << SITE_INDEX_BITS | (index))
#define MAX_HANDLES		32

/* Followed by the tensor handle that each workload of the first queue fills. */
struct begin_detail {
	__u32 network;
	__u32 lengths[MAX_QUEUES];
	__u64 nr_handles;
};

#define MAX_SOURCES 4

struct node_shape {
	__u32 type; /* NO_TENSOR if there is none */
	__u32 sizes[4];
};

/* Follows the hit of a split or a node. From a worker thread, only @tensor is set. */
struct node_detail {
	__u64 tensor;
	__u64 backend; /* these two are a split's */
	__u32 nr_nodes;
	__u32 op, parameter, first_source_op;
	struct node_shape output, sources[MAX_SOURCES];
	__u32 padding;
	char name[64];
};

#define BATCH_WORDS 128

struct hits_record {
	struct record_header header;
	__u32 sequence; /* per thread: a gap is a loss */
	__u32 nr_words;
	__u64 words[BATCH_WORDS];
};

struct thread_state {
	__u64 last_address;
	__u16 last_attachment;
	__u16 last_role;
	__u32 nr_begins; /* in the batch */
	__u32 is_announced;
	__u32 graph_library; /* plus one, while the thread leads a graph whose layout is known */
	struct wait_totals waits;
	__u32 nr_changes, nr_reported; /* of the waits */
	__u64 off_since_ns;	       /* 0 while it runs */
	__u32 is_blocked;
	__u32 last_cpu;
	struct hits_record batch;
};

struct process_state {
	__u32 serial;
	__u32 is_ignored;
	__u32 leader_exited;
};

struct network_key {
	__u64 address;
	__u64 process;
};

struct network_state {
	__u64 identity;
	__u64 start_time;
	__u64 cursor; /* the list node to read next, and its index: see walk.h */
	__u32 serial;
	__u8 load_observed;
	__u8 is_announced;
	__u8 is_described;
	__u8 padding;
};

#endif
