// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "bridge/bridge.h"
#include "bridge/module.h"
#include "cmd/live.h"
#include "util/error.h"
#include "util/units.h"

/* How soon names follow a network's first inference. */
#define NAMING_TICK_NS (20 * NSEC_PER_MSEC)

static int handle_option(const struct argument *argument, void *context)
{
	return handle_live_option(context, argument);
}

static int update(struct session *session)
{
	return bridge_update(session->context);
}

static int run_session(struct bridge *bridge, struct session *session)
{
	struct nnsnoop_counts counts = { 0 };
	int err = bridge_update(bridge) ?: session_start(session, &bridge->sink);

	if (err)
		return err;
	notice("bridging to the nnsnoop tracepoints; press Ctrl-C to stop");
	session->context = bridge;
	session->tick = update;
	err = session_run(session) ?: module_get_counts(bridge->module, &counts);
	if (!err)
		notice("bridged %llu inference%s of %u network%s; missed %llu", counts.inferences,
		       plural(counts.inferences), bridge->nr_networks, plural(bridge->nr_networks),
		       counts.missed);
	return err;
}

static int run_bridge(int argc, char **argv)
{
	struct session_options options = { .level = LEVEL_STRUCTURE, .tick_ns = NAMING_TICK_NS };
	int status = parse_options(&bridge_command, argc, argv, handle_option, &options);
	struct session session = { 0 };
	struct bridge bridge = { 0 };
	int err;

	if (status >= 0)
		return status;
	if (take_live_operands(&options, argv + optind))
		return usage_error(&bridge_command);
	if (bridge_open(&bridge, &session, &options.targets))
		return command_error();
	err = session_open(&session, &options) ?: run_session(&bridge, &session);
	bridge_close(&bridge);
	return finish_live_command(&session, err);
}

/* clang-format off */
static const struct command_option bridge_options[] = {
	TARGET_OPTIONS,
	{ NULL },
};
/* clang-format on */

const struct command bridge_command = {
	.name = "bridge",
	.summary = "turn a program's inferences into kernel tracepoints",
	.usage = "Usage: nnsnoop bridge [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		 "       nnsnoop bridge [OPTIONS] -p PIDS\n"
		 "       nnsnoop bridge [OPTIONS] -a\n\n"
		 "While it runs, the tracepoints of the system 'nnsnoop' fire in the traced\n"
		 "threads. Needs root and the nnsnoop module.\n",
	.options = bridge_options,
	.examples = "  sudo nnsnoop bridge -p 4312 &\n"
		    "  sudo trace-cmd record -e nnsnoop -e sched_switch\n",
	.runs_a_program = true,
	.run = run_bridge,
};
