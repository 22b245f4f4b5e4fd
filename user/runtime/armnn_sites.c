// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * LoadedNetwork::Execute makes one virtual call for each workload of its queues. We run its code
 * on queues of known lengths, and take only sites whose hits are right on every path.
 */
#include "runtime/armnn.h"

#include <string.h>

#include "binary/sites.h"
#include "util/error.h"
#include "util/text.h"

#define MAX_STEP_SITES 12

static const struct path {
	const char *symbol;
	const char *name;
	u32 nr_queues;
} paths[MAX_PATHS] = {
	{ LOADED_NETWORK "7ExecuteERSt10unique_ptr", "LoadedNetwork::Execute", 3 },
	{ LOADED_NETWORK "7ExecuteERKSt6vector", "the asynchronous LoadedNetwork::Execute", 1 },
};

/* Queue lengths to try. The first has every loop go round; the others skip some. */
static const u32 trials[][MAX_QUEUES] = { { 2, 3, 2 }, { 0, 1, 1 }, { 1, 0, 1 } };

struct loops {
	struct queue_set queues;
	u64 vtable_slot;
	bool follows_helpers; /* the loop is in a function of its own, as at -Os */
	bool is_irregular;
};

struct trial {
	struct run *run;
	struct loops *loops;
	const u32 *lengths;
};

struct workload_call {
	u64 queue, index, vtable_slot;
};

/* Whether @target is (*this->queue[index]->vtable[slot]). */
static bool is_workload_method(const struct machine *machine, struct value target,
			       struct workload_call *call)
{
	struct value slot, workload, element, queue;

	if (!machine_source(machine, target, &slot) ||
	    !machine_source(machine, (struct value){ slot.term }, &workload) ||
	    !machine_source(machine, workload, &element) ||
	    !machine_source(machine, (struct value){ element.term }, &queue))
		return false;
	*call = (struct workload_call){ queue.offset, element.offset / 8, slot.offset };
	return queue.term == TERM_ARGUMENT0;
}

static enum call_action helper_action(const struct loops *loops, const struct call *call)
{
	bool is_runtime = starts_with(call->name, "_ZN5armnn") ||
			  starts_with(call->name, "_ZNK5armnn") ||
			  starts_with(call->name, "_ZN3arm4pipe");

	return loops->follows_helpers && !is_runtime ? CALL_FOLLOW : CALL_SKIP;
}

/* The call that runs a workload is the one that Arm NN's own timeline would time. */
static enum call_action note_timed_call(struct explorer *explorer, struct call *call)
{
	struct loops *loops = explorer->machine.context;
	struct queue_set *queues = &loops->queues;
	struct workload_call found;

	if (strstr(call->name, "RecordWorkloadInferenceAndStartOfLifeEvent"))
		call->mark = 1;
	if (!call->mark || !is_workload_method(&explorer->machine, call->target, &found))
		return helper_action(loops, call);
	call->mark = 0;
	loops->is_irregular |= queues->count && loops->vtable_slot != found.vtable_slot;
	loops->vtable_slot = found.vtable_slot;
	for (u32 i = 0; i < queues->count; i++)
		if (queues->offsets[i] == found.queue)
			return CALL_SKIP;
	if (queues->count == MAX_QUEUES)
		loops->is_irregular = true;
	else
		queues->offsets[queues->count++] = found.queue;
	return CALL_SKIP;
}

static int find_loops(struct code *code, u64 function, u32 nr_queues, struct loops *loops)
{
	for (int follows = 0; follows < 2; follows++) {
		struct explorer explorer = { .machine = { .code = code, .context = loops },
					     .call = note_timed_call,
					     .first_visit_only = true };
		int err;

		*loops = (struct loops){ .follows_helpers = follows };
		err = explore(&explorer, function, NULL);
		explorer_release(&explorer);
		if (err || (loops->queues.count == nr_queues && !loops->is_irregular))
			return err;
	}
	return fail(ENOTSUP, "its loops over the workloads were not recognised");
}

static bool load_queue_end(struct machine *machine, struct value address, u8 size,
			   struct value *result)
{
	const struct trial *trial = machine->context;
	const struct queue_set *queues = &trial->loops->queues;

	for (u32 i = 0; address.term == TERM_ARGUMENT0 && size == 8 && i < queues->count; i++) {
		if (address.offset != queues->offsets[i] + 8)
			continue;
		*result = machine_loaded(machine,
					 (struct value){ TERM_ARGUMENT0, queues->offsets[i] }, 8);
		result->offset = trial->lengths[i] * 8ULL;
		return true;
	}
	return false;
}

static enum call_action count_workload(struct explorer *explorer, struct call *call)
{
	const struct trial *trial = explorer->machine.context;
	const struct queue_set *queues = &trial->loops->queues;
	struct workload_call found;
	u32 queue = 0, index = call->mark;

	if (!queues->count || !is_workload_method(&explorer->machine, call->target, &found) ||
	    found.vtable_slot != trial->loops->vtable_slot)
		return helper_action(trial->loops, call);
	while (queue < queues->count && index >= trial->lengths[queue])
		index -= trial->lengths[queue++];
	if (queue == queues->count || found.queue != queues->offsets[queue] ||
	    found.index != index) {
		explorer->obstacle = "it does not run its workloads in order";
		return CALL_END_PATH;
	}
	call->mark++;
	return CALL_SKIP;
}

static int run_trial(struct code *code, u64 function, struct trial *trial)
{
	struct run *run = trial->run;

	run->explorer.machine = (struct machine){ code, load_queue_end, trial };
	run->explorer.call = count_workload;
	for (u32 i = 0; i < trial->loops->queues.count && i < MAX_QUEUES; i++)
		run->nr_calls += trial->lengths[i];
	return explore(&run->explorer, function, NULL) ?: run_finish(run);
}

static int add_point(struct code *code, struct plan *plan, enum site_role role, u8 path,
		     const struct point *point)
{
	return plan_add_site(plan, code,
			     (struct site){ .address = point->address,
					    .role = role,
					    .path = path,
					    .key_register = point->key_register,
					    .frame_offset = point->frame_offset });
}

static int add_steps(struct code *code, struct plan *plan, u8 path, const struct run_set *set,
		     u64 exit)
{
	u64 addresses[MAX_STEP_SITES];
	size_t count = find_call_returns(set, exit, addresses, ARRAY_SIZE(addresses));
	struct point point;
	int err;

	if (!count || !find_milestone(set, MILESTONE_BEFORE_CALLS, &point))
		return fail(ENOTSUP, "no instruction is passed just once for each workload");
	err = add_point(code, plan, SITE_FIRST, path, &point);
	for (size_t i = 0; !err && i < count; i++)
		err = add_point(code, plan, SITE_STEP, path, &(struct point){ addresses[i] });
	return err;
}

/* Without these, a workload that throws still shows, as an inference with too few steps. */
static void add_landings(struct code *code, struct plan *plan, u8 path, const struct run_set *set)
{
	const struct explorer *explorer = &set->runs->explorer;
	bool is_whole = true;
	struct point point;

	for (size_t i = 0; i < explorer->nr_nodes; i++)
		if (is_counted_call(explorer->nodes[i]))
			is_whole &= find_landing(set, explorer->nodes[i], &point) &&
				    !add_point(code, plan, SITE_THROW, path, &point);
	if (!is_whole)
		plan_note_missing(plan, "the moment at which a workload throws",
				  "no landing pad was found");
}

static int add_path_sites(struct code *code, struct plan *plan, u8 path, const struct run_set *set)
{
	struct point begin, end;
	int err;

	if (!find_milestone(set, MILESTONE_ENTRY, &begin) ||
	    !find_milestone(set, MILESTONE_EXIT, &end))
		return fail(ENOTSUP, "no instruction is certain to mark its start and its end");
	err = add_point(code, plan, SITE_BEGIN, path, &begin) ?:
		      add_point(code, plan, SITE_END, path, &end);
	if (err || !set->runs->nr_calls)
		return err;
	err = add_steps(code, plan, path, set, end.address);
	if (!err)
		add_landings(code, plan, path, set);
	return err;
}

/* With no queues in @loops, this adds only the inference's start and end. */
static int try_path(struct code *code, struct plan *plan, u8 path, u64 function,
		    struct loops *loops)
{
	struct run runs[ARRAY_SIZE(trials)] = { 0 };
	struct run_set set = { runs, loops->queues.count ? ARRAY_SIZE(trials) : 1 };
	u32 nr_sites = plan->nr_sites;
	int err = 0;

	for (size_t i = 0; !err && i < set.count; i++)
		err = run_trial(code, function, &(struct trial){ &runs[i], loops, trials[i] });
	err = err ?: add_path_sites(code, plan, path, &set);
	for (size_t i = 0; i < set.count; i++)
		run_release(&runs[i]);
	if (err)
		plan->nr_sites = nr_sites;
	else
		plan->layout.paths[path] = loops->queues;
	return err;
}

static int derive_path(struct code *code, struct plan *plan, u8 path, u64 function)
{
	struct loops loops;
	int err = find_loops(code, function, paths[path].nr_queues, &loops) ?:
			  try_path(code, plan, path, function, &loops);

	if (!err || err == -ENOMEM)
		return err;
	error_set("in %s, %s", paths[path].name, error_text());
	plan_note_missing(plan, "layer times, and whether an inference failed", error_text());
	err = try_path(code, plan, path, function, &(struct loops){ 0 });
	return err ? fail(-err, "in %s, %s", paths[path].name, error_text()) : 0;
}

static void add_lifetime_site(struct code *code, struct plan *plan, enum site_role role,
			      const char *symbol, const char *what)
{
	const struct symbol *function = image_find_function(code->image, symbol);
	struct point point;

	if (!function || !find_entry(code, function->address, &point) ||
	    add_point(code, plan, role, 0, &point))
		plan_note_missing(plan, what, "no start of that function can be probed");
}

int armnn_derive_sites(struct code *code, struct plan *plan)
{
	for (u8 path = 0; path < MAX_PATHS; path++) {
		const struct symbol *function =
			image_find_function(code->image, paths[path].symbol);
		int err = function ? derive_path(code, plan, path, function->address) :
			  path	   ? 0 :
				     fail(ENOTSUP, "it has no symbol for %s", paths[path].name);

		if (err && (!path || err == -ENOMEM))
			return err;
		if (err)
			plan_note_missing(plan, "asynchronous inferences", error_text());
	}
	add_lifetime_site(code, plan, SITE_LOAD, LOADED_NETWORK "C2", "when a network is loaded");
	add_lifetime_site(code, plan, SITE_RETIRE, LOADED_NETWORK "D2",
			  "when a network is unloaded");
	return 0;
}
