/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sink that feeds gatord, and through it Arm Streamline, while that runs a capture. */
#ifndef NNSNOOP_STORE_GATORD_H
#define NNSNOOP_STORE_GATORD_H

#include "store/gatord_link.h"
#include "store/live_set.h"
#include "timeline/writer.h"

struct gatord {
	struct sink sink;
	struct gatord_link link;
	struct live_set live;
	struct packet_output output;
	struct timeline_writer *writer; /* the latest, whose GUIDs the next one continues */
	u64 activation;	     /* the one for which @writer has sent all of the structure, or 0 */
	struct loss dropped; /* not yet marked in the stream */
	u64 nr_dropped;
	u64 nr_unwanted; /* inferences while no capture ran */
	u8 *record;	 /* the packets of the record that is being written */
	size_t record_size;
	size_t record_capacity;
};

/* Succeeds without a peer too, and keeps looking for one. */
int gatord_open(struct gatord *gatord);
int gatord_close(struct gatord *gatord);
/* After gatord_close(), accounts for every inference. */
void gatord_report(const struct gatord *gatord);
/* Also takes a zeroed @gatord. */
void gatord_release(struct gatord *gatord);

#endif
