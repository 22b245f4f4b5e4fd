/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Before 20.08 a link had no attribute. A second label link, whose head is the first, gave a
 * label its role, and a data link from an event gave it its class.
 */
#ifndef NNSNOOP_TIMELINE_LEGACY_H
#define NNSNOOP_TIMELINE_LEGACY_H

#include "timeline/decode.h"

/* Other threads' messages may come between the two links. */
#define RECENT_LINKS 256

/* A zeroed struct is an empty history. */
struct legacy_links {
	u64 count;
	struct legacy_link {
		u64 guid;
		u64 head;
		u64 tail;
		u32 type;
		bool about_link;
	} recent[RECENT_LINKS];
};

const struct message *join_legacy_link(struct legacy_links *links, const struct message *message,
				       struct message *joined);

/*
 * Returns the link as 20.08 would write it, perhaps in @joined, or NULL if it says nothing yet.
 * A retention link stays without an attribute: the types of its ends tell it.
 */
static inline const struct message *
upgrade_link(struct legacy_links *links, const struct message *message, struct message *joined)
{
	return message->legacy ? join_legacy_link(links, message, joined) : message;
}

#endif
