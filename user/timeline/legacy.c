// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "timeline/legacy.h"

/* The earlier link that @message completes or describes. */
static const struct legacy_link *find_subject(const struct legacy_links *links,
					      const struct message *message)
{
	for (u64 age = 1; age <= min(links->count, RECENT_LINKS); age++) {
		const struct legacy_link *link =
			&links->recent[(links->count - age) % RECENT_LINKS];

		if (message->link.type == LINK_LABEL ?
			    link->guid == message->link.head :
			    link->type == LINK_EXECUTION && link->tail == message->link.head)
			return link;
	}
	return NULL;
}

const struct message *join_legacy_link(struct legacy_links *links, const struct message *message,
				       struct message *joined)
{
	u32 type = message->link.type;
	const struct legacy_link *subject =
		type == LINK_LABEL || type == LINK_DATA ? find_subject(links, message) : NULL;
	const struct message *result = type == LINK_RETENTION || type > LINK_LABEL ? message : NULL;

	if (subject && subject->type != LINK_RETENTION && !subject->about_link) {
		*joined = *message;
		joined->legacy = false;
		joined->link.type = subject->type;
		joined->link.head = subject->head;
		joined->link.tail = subject->tail;
		joined->link.attribute = message->link.tail;
		result = joined;
	}
	links->recent[links->count++ % RECENT_LINKS] = (struct legacy_link){
		message->guid, message->link.head, message->link.tail, type, subject != NULL,
	};
	return result;
}
