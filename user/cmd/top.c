// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <signal.h>
#include <stdlib.h>

#include "cmd/live.h"
#include "top/screen.h"
#include "top/view.h"
#include "util/error.h"
#include "util/units.h"

#define SHORTEST_INTERVAL_NS (100 * NSEC_PER_MSEC)
#define LONGEST_TICK_NS	     (250 * NSEC_PER_MSEC)

enum {
	OPTION_PROMETHEUS = FIRST_COMMAND_OPTION,
	OPTION_SORT,
};

struct top {
	struct session_options options;
	u64 interval_ns;
	const char *textfile;
	bool is_batch, is_quiet, has_screen;

	struct session session;
	struct metrics metrics;
	struct tally tally;
	struct view view;
};

static int handle_option(const struct argument *argument, void *context)
{
	struct top *top = context;
	int choice, err;

	switch (argument->id) {
	case 'b':
		top->is_batch = true;
		return 0;
	case 'q':
		top->is_quiet = true;
		return 0;
	case 'i':
		err = take_time(argument, &top->interval_ns);
		if (!err && top->interval_ns < SHORTEST_INTERVAL_NS)
			return refuse_value(argument, "a time of 100ms or more");
		return err;
	case OPTION_SORT:
		choice = take_choice(argument, sort_names, NR_SORT_KEYS);
		if (choice >= 0)
			top->view.sort = choice;
		return min(choice, 0);
	case OPTION_PROMETHEUS:
		top->textfile = argument->value;
		return metrics_check_path(top->textfile);
	default:
		return handle_live_option(&top->options, argument);
	}
}

static int draw_screen(struct view *view)
{
	char *text = NULL;
	size_t size;
	int err;

	view->terminal.out = open_memstream(&text, &size);
	if (!view->terminal.out)
		return fail_no_memory();
	screen_size(&view->terminal.width, &view->height);
	view->notice = screen_last_notice();
	err = view_draw(view);
	if (fclose(view->terminal.out) && !err)
		err = fail_no_memory();
	if (!err)
		screen_show(text);
	free(text);
	return err;
}

static int answer_terminal(struct session *session)
{
	struct top *top = session->context;
	int key, err = screen_refresh() ? draw_screen(&top->view) : 0;

	while (!err && (key = screen_read_key()) != KEY_NONE) {
		if (key == 'q')
			raise(SIGINT);
		view_press(&top->view, key);
		err = draw_screen(&top->view);
	}
	return err;
}

static int write_textfile(const struct top *top)
{
	if (!top->textfile)
		return 0;
	return metrics_write(&top->metrics, session_totals(&top->session), top->textfile);
}

static int close_interval(struct top *top)
{
	u64 now = monotonic_ns();
	int err = write_textfile(top);

	tally_close_interval(&top->tally, now);
	top->view.elapsed_ns = now - top->session.start_ns;
	if (err || top->is_quiet)
		return err;
	if (top->has_screen)
		return draw_screen(&top->view);
	return view_draw(&top->view) ?: finish_output(stdout, "to standard output");
}

static int tick(struct session *session)
{
	struct top *top = session->context;

	return monotonic_ns() - top->tally.opened_ns < top->interval_ns ? 0 : close_interval(top);
}

static int watch(struct top *top)
{
	struct session *session = &top->session;
	int err = write_textfile(top) ?: session_start(session, &top->tally.sink);

	if (err)
		return err;
	top->tally.opened_ns = session->start_ns;
	session->context = top;
	session->tick = tick;
	if (top->has_screen) {
		session->wake = answer_terminal;
		err = screen_open(session->epoll) ?: answer_terminal(session);
	} else {
		notice("watching; press Ctrl-C to stop");
	}
	err = err ?: session_run(session);
	screen_close();
	err = err ?: close_interval(top);
	if (err)
		return err;
	report_sampling(session);
	report_losses(session_totals(session));
	return 0;
}

static void prepare(struct top *top)
{
	/* A whole number of ticks makes an interval. */
	top->options.tick_ns = top->interval_ns / ((top->interval_ns - 1) / LONGEST_TICK_NS + 1);
	/* A command keeps the terminal: its input and output are not ours to take. */
	top->has_screen = !top->is_batch && !top->is_quiet && !top->options.targets.command &&
			  screen_is_possible();
	tally_init(&top->tally, top->textfile ? &top->metrics : NULL);
	terminal_init(&top->view.terminal, stdout);
	if (!top->has_screen) {
		top->view.terminal.colour = false;
		top->view.terminal.width = UNLIMITED_WIDTH;
	}
	top->view.tally = &top->tally;
	top->view.sampling = top->options.sampling.text;
	top->view.totals = session_totals(&top->session);
}

static int run_top(int argc, char **argv)
{
	struct top top = { .interval_ns = NSEC_PER_SEC };
	int status = parse_options(&top_command, argc, argv, handle_option, &top);
	int err;

	if (status >= 0)
		return status;
	if (!argv[optind] && !top.options.targets.nr_pids)
		top.options.targets.all = true;
	err = take_live_operands(&top.options, argv + optind);
	if (!err && top.is_quiet && !top.textfile)
		err = fail(EINVAL, "--quiet needs --prometheus");
	if (err)
		return usage_error(&top_command);
	prepare(&top);
	err = session_open(&top.session, &top.options) ?: watch(&top);
	status = finish_live_command(&top.session, err);
	tally_release(&top.tally);
	metrics_release(&top.metrics);
	return status;
}

/* clang-format off */
static const struct command_option top_options[] = {
	{ "interval", 'i', "TIME", "how often to update (default: 1s)" },
	{ "batch", 'b', NULL, "print plain intervals, as off a terminal or with a command" },
	{ "sort", OPTION_SORT, "KEY", "time (default), rate, p50, p99 or pid" },
	{ "prometheus", OPTION_PROMETHEUS, "FILE",
	  "keep a textfile for node_exporter up to date" },
	{ "quiet", 'q', NULL, "only write that file" },
	TARGET_OPTIONS,
	PROBE_OPTIONS,
	{ NULL },
};
/* clang-format on */

const struct command top_command = {
	.name = "top",
	.summary = "show running networks live, or export them to Prometheus",
	.usage = "Usage: nnsnoop top [OPTIONS] [-p PIDS]\n"
		 "       nnsnoop top [OPTIONS] -- COMMAND [ARGUMENT...]\n\n"
		 "Shows each network's rate and latency, and the hottest layers. By default it\n"
		 "watches every process. Needs root.\n\n"
		 "Keys: q quit, s sort, Up and Down select, Enter a network's layers, Esc back.\n",
	.options = top_options,
	.examples = "  sudo nnsnoop top\n"
		    "  sudo nnsnoop top -b -i 10s -p 4312 > latency.log\n"
		    "  sudo nnsnoop top -q --prometheus \\\n"
		    "    /var/lib/prometheus/node-exporter/nnsnoop.prom\n",
	.runs_a_program = true,
	.run = run_top,
};
