// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds an inference from the hits of one graph, and only then knows which network it is of. */
#include "capture/decoder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/process.h"
#include "capture/waits.h"
#include "runtime/ggml.h"
#include "util/array.h"
#include "util/error.h"

#define MAX_GRAPH_NETWORKS 1024 /* per process */
#define MAX_WORKER_HITS	   (1 << 20)

static const char outside_window[] =
	"these graphs, of any network, ran outside the sampling windows";

struct graph {
	const struct plan *plan; /* NULL between graphs */
	u64 start_ns, last_ns;
	bool in_step, has_waits;
	const char *flaw; /* why its steps cannot be trusted */
	struct wait_totals all_waits, step_waits;
	size_t nr_steps;
	struct graph_step *steps;
	struct execution *executions;
	struct waits *waits;
	size_t step_capacity, execution_capacity, wait_capacity;
};

struct worker_hit {
	u64 time, tensor;
	u32 tid;
};

static int reserve_executions(struct graph *graph, size_t count)
{
	return array_reserve(graph->executions, graph->execution_capacity, count) ?:
		       array_reserve(graph->waits, graph->wait_capacity, count + 1);
}

static void end_step(struct graph *graph, u64 time, bool unfinished)
{
	struct execution *execution;

	if (!graph->in_step)
		return;
	graph->in_step = false;
	execution = &graph->executions[graph->nr_steps - 1];
	execution->end_ns = time;
	execution->unfinished = unfinished;
	graph->waits[graph->nr_steps] =
		waits_settle(&graph->step_waits, time - execution->start_ns);
}

static int begin_step(struct graph *graph, u32 tid, const struct parsed_hit *hit)
{
	struct graph_step step = { *hit->node, hit->site->role == SITE_SPLIT,
				   hit->site->path == NODE_FUSED };

	/* A split that turns out to have nodes of its own is the CPU's, and they take its place. */
	if (graph->in_step && graph->steps[graph->nr_steps - 1].is_split && !step.is_split)
		graph->nr_steps--;
	else
		end_step(graph, hit->time, false);
	graph->in_step = false;
	if (graph->flaw || (step.is_split && !step.node.nr_nodes))
		return 0;
	if (graph->nr_steps == MAX_LAYERS || !ggml_step_is_sound(graph->plan, &step)) {
		graph->flaw = "the tensors do not read as derived, or there are too many";
		return 0;
	}
	if (array_reserve(graph->steps, graph->step_capacity, graph->nr_steps + 1) ||
	    reserve_executions(graph, graph->nr_steps + 1))
		return -ENOMEM;
	graph->steps[graph->nr_steps] = step;
	graph->executions[graph->nr_steps] =
		(struct execution){ hit->time, .layer = graph->nr_steps, .tid = tid };
	graph->nr_steps++;
	graph->in_step = true;
	graph->step_waits = (struct wait_totals){ 0 };
	return 0;
}

struct address_search {
	u64 address;
	char path[256];
};

static int holds_address(const struct mapping *mapping, void *context)
{
	struct address_search *search = context;

	if (search->address < mapping->start || search->address >= mapping->end)
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", basename(mapping->path));
	return 1;
}

static int add_layers(const struct graph *graph, struct network *network)
{
	struct address_search search = { 0 };
	struct process_info info;
	int err = 0;

	for (size_t i = 0; !err && i < graph->nr_steps; i++) {
		const struct graph_step *step = &graph->steps[i];

		if (step->is_split && step->node.backend != search.address) {
			search = (struct address_search){ step->node.backend };
			if (!process_inspect((pid_t)network->pid, &info))
				process_for_each_mapping(&info, holds_address, &search);
		}
		err = ggml_add_layer(graph->plan, step, search.path, network);
	}
	return err;
}

static u64 hash_graph(const struct graph *graph)
{
	u64 hash = 1;

	for (size_t i = 0; !graph->flaw && i < graph->nr_steps; i++)
		hash = ggml_hash_step(graph->plan, hash, &graph->steps[i]);
	return hash + !!graph->flaw + (graph->flaw == outside_window);
}

static int find_network(struct decoder *decoder, const struct traced_thread *thread,
			struct graph *graph, struct traced_network **traced)
{
	struct traced_process *process = thread->process;
	u64 hash = hash_graph(graph), id;

	*traced = networks_find_by_structure(decoder, process, hash, &id);
	if (!*traced && process->nr_graph_networks >= MAX_GRAPH_NETWORKS && !graph->flaw) {
		graph->flaw = "the process has run over 1024 different graphs";
		hash = hash_graph(graph);
		*traced = networks_find_by_structure(decoder, process, hash, &id);
	}
	if (*traced)
		return 0;
	*traced = networks_track(decoder, thread, id, graph->start_ns);
	if (!*traced)
		return -ENOMEM;
	process->nr_graph_networks++;
	(*traced)->plan = graph->plan;
	(*traced)->identity = hash;
	(*traced)->is_known_by_steps = !graph->flaw && graph->nr_steps;
	(*traced)->network->runtime = strdup(graph->plan->runtime->name);
	if (!(*traced)->network->runtime)
		return fail_no_memory();
	return (graph->flaw ? 0 : add_layers(graph, (*traced)->network)) ?:
		       networks_declare(decoder, *traced, graph->flaw);
}

static int compare_starts(const void *left, const void *right)
{
	const struct execution *a = left, *b = right;

	return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The step of a worker's hit is near the one that the leading thread was in; nr_steps if none. */
static size_t find_step(const struct graph *graph, const struct worker_hit *hit, size_t *near)
{
	while (*near + 1 < graph->nr_steps && graph->executions[*near + 1].start_ns <= hit->time)
		++*near;
	for (size_t i = *near - min(*near, 1); i < graph->nr_steps && i <= *near + 1; i++)
		if (graph->steps[i].node.tensor == hit->tensor && hit->time >= graph->start_ns)
			return i;
	return graph->nr_steps;
}

/* A worker can leave the barrier, and reach its next node, before the leading thread does. */
static void end_previous(struct graph *graph, size_t count, const struct worker_hit *hit)
{
	while (count > graph->nr_steps) {
		struct execution *previous = &graph->executions[--count];

		if (previous->tid == hit->tid) {
			previous->end_ns = min(previous->end_ns, hit->time);
			return;
		}
	}
}

/* A worker's part of a node ends at the barrier, where the leading thread's does. */
static int add_workers(struct traced_process *process, struct graph *graph,
		       struct inference *inference)
{
	size_t kept = 0, near = 0;

	if (reserve_executions(graph, graph->nr_steps + process->nr_worker_hits))
		return -ENOMEM;
	for (size_t i = 0; i < process->nr_worker_hits; i++) {
		const struct worker_hit *hit = &process->worker_hits[i];
		size_t step = hit->time <= inference->end_ns ? find_step(graph, hit, &near) :
							       graph->nr_steps;

		if (step < graph->nr_steps) {
			const struct execution *leader = &graph->executions[step];

			end_previous(graph, inference->nr_executions, hit);
			graph->executions[inference->nr_executions++] =
				(struct execution){ hit->time, max(hit->time, leader->end_ns),
						    leader->layer, hit->tid, leader->unfinished };
		} else if (process->nr_open_graphs) {
			process->worker_hits[kept++] = *hit;
		}
	}
	process->nr_worker_hits = kept;
	if (inference->nr_executions > graph->nr_steps) {
		qsort(graph->executions, inference->nr_executions, sizeof(*graph->executions),
		      compare_starts);
		graph->has_waits = false;
	}
	return 0;
}

static void leave_graph(struct traced_thread *thread)
{
	thread->process->nr_open_graphs--;
	thread->graph->plan = NULL;
}

static int emit(struct decoder *decoder, struct traced_thread *thread, struct inference *inference)
{
	struct graph *graph = thread->graph;
	struct traced_network *traced;
	int err = reserve_executions(graph, 1) ?: find_network(decoder, thread, graph, &traced);

	leave_graph(thread);
	if (err)
		return err;
	graph->nr_steps = graph->flaw ? 0 : graph->nr_steps;
	inference->network = traced->network;
	inference->nr_executions = graph->nr_steps;
	inference->batch = graph->nr_steps ? graph->steps[0].node.output.sizes[1] : 0;
	err = add_workers(thread->process, graph, inference);
	graph->waits[0] = waits_settle(&graph->all_waits, inference->end_ns - graph->start_ns);
	inference->executions = graph->executions;
	inference->waits = graph->has_waits ? graph->waits : NULL;
	decoder->totals.inferences++;
	decoder->totals.with_layers += !!inference->nr_executions;
	decoder->totals.unfinished += !!inference->unfinished;
	return err ?: sink_call(decoder->sink, inference, inference);
}

int graphs_close(struct decoder *decoder, struct traced_thread *thread, const char *unfinished,
		 u64 time)
{
	struct graph *graph = thread->graph;
	struct inference inference = { .tid = thread->tid, .unfinished = unfinished };

	if (!graph || !graph->plan)
		return 0;
	if (decoder_was_blind(thread, graph->start_ns, time) || decoder_is_full(decoder)) {
		graphs_drop(decoder, thread);
		return 0;
	}
	inference.start_ns = graph->start_ns;
	inference.end_ns = max(time, graph->last_ns);
	end_step(graph, inference.end_ns, unfinished);
	/* A part of its nodes would pass for a new network. */
	if ((graph->plan->layout.parts & LAYOUT_GGML) &&
	    decoder_left_window(decoder, inference.start_ns, inference.end_ns))
		graph->flaw = outside_window;
	return emit(decoder, thread, &inference);
}

static int open_graph(struct decoder *decoder, struct traced_thread *thread,
		      const struct parsed_hit *hit)
{
	int err = graphs_close(decoder, thread, "another graph began before it ended", hit->time);
	struct graph *graph = thread->graph ?: calloc(1, sizeof(*graph));

	thread->graph = graph;
	if (err || !graph)
		return err ?: fail_no_memory();
	thread->process->nr_open_graphs++;
	graph->plan = hit->plan;
	graph->start_ns = graph->last_ns = hit->time;
	graph->in_step = false;
	graph->has_waits = hit->waits;
	graph->flaw = NULL;
	graph->all_waits = (struct wait_totals){ 0 };
	graph->nr_steps = 0;
	return 0;
}

static int add_worker_hit(struct traced_thread *thread, const struct parsed_hit *hit)
{
	struct traced_process *process = thread->process;

	/* That many belong to no graph that will end: the program computes without the scheduler.
	 */
	if (process->nr_worker_hits == MAX_WORKER_HITS)
		process->nr_worker_hits = 0;
	if (array_reserve(process->worker_hits, process->worker_hit_capacity,
			  process->nr_worker_hits + 1))
		return -ENOMEM;
	process->worker_hits[process->nr_worker_hits++] =
		(struct worker_hit){ hit->time, hit->node->tensor, thread->tid };
	return 0;
}

int graphs_add_hit(struct decoder *decoder, struct traced_thread *thread,
		   const struct parsed_hit *hit)
{
	enum site_role role = hit->site->role;
	struct graph *graph = thread->graph;

	if (role == SITE_GRAPH)
		return open_graph(decoder, thread, hit);
	if (!graph || !graph->plan)
		return role == SITE_NODE && decoder->wants_workers ? add_worker_hit(thread, hit) :
								     0;
	graph->last_ns = hit->time;
	if (role == SITE_GRAPH_END)
		return graphs_close(decoder, thread, NULL, hit->time);
	if (role != SITE_SPLIT_END)
		return begin_step(graph, thread->tid, hit);
	end_step(graph, hit->time, false);
	return 0;
}

void graphs_add_waits(struct traced_thread *thread, const struct wait_totals *increase)
{
	if (!thread->graph)
		return;
	waits_add(&thread->graph->all_waits, increase);
	waits_add(&thread->graph->step_waits, increase);
}

void graphs_drop(struct decoder *decoder, struct traced_thread *thread)
{
	if (!thread->graph || !thread->graph->plan)
		return;
	decoder_spoil(decoder, 1, thread->graph->start_ns);
	leave_graph(thread);
}

bool graphs_use_plan(const struct traced_thread *thread, const struct plan *plan)
{
	return thread->graph && thread->graph->plan == plan;
}

void graphs_release(struct traced_thread *thread)
{
	if (!thread->graph)
		return;
	free(thread->graph->steps);
	free(thread->graph->executions);
	free(thread->graph->waits);
	free(thread->graph);
}
