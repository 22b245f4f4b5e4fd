/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The reader's state. rebuild.c follows messages and links, and life.c starts and ends entities. */
#ifndef NNSNOOP_TIMELINE_REBUILD_H
#define NNSNOOP_TIMELINE_REBUILD_H

#include "timeline/decode.h"
#include "timeline/entity.h"
#include "timeline/label_table.h"
#include "timeline/legacy.h"
#include "timeline/reader.h"

/* An event's link follows it, but other threads' packets may come between the two. */
#define RECENT_EVENTS 1024

struct event {
	u64 guid;
	u64 time_ns;
	u32 tid;
};

struct rebuilder {
	struct visitor visitor;
	struct sink *sink;
	struct read_summary *summary;
	struct label_table labels;
	struct entity_table entities;
	struct legacy_links legacy;
	struct hashmap thread_numbers;
	bool native; /* Arm NN wrote the stream */
	u32 stream_pid;
	u64 nr_networks;
	u64 latest_ns;
	u64 nr_events;
	struct event events[RECENT_EVENTS];
};

static inline int skip_link(struct rebuilder *rebuilder)
{
	rebuilder->summary->stray_links++;
	return 0;
}

/* An end passes @entity's record to the sink, and frees @entity. */
int life_add_event(struct rebuilder *rebuilder, struct entity *entity, enum word class,
		   const struct event *event);
/* Passes on the network if that is still due, and its open inferences as unfinished. */
int life_close_network(struct rebuilder *rebuilder, struct entity *entity, const char *reason);

#endif
