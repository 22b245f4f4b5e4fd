/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps the module's plans, processes and names in step with a session, which reads the names. */
#ifndef NNSNOOP_BRIDGE_BRIDGE_H
#define NNSNOOP_BRIDGE_BRIDGE_H

#include "capture/session.h"

struct bridge {
	struct sink sink;
	struct session *session;
	int module;
	u64 handed[MAX_LIBRARIES]; /* the serial of the library whose plan the module has */
	size_t nr_pids;
	u32 nr_networks;
};

/* @bridge starts zeroed. Call it before session_open(): a missing module is the likelier fault. */
int bridge_open(struct bridge *bridge, struct session *session,
		const struct target_options *targets);
/* Hands over what the session has found since the last call. */
int bridge_update(struct bridge *bridge);
void bridge_close(struct bridge *bridge);

#endif
