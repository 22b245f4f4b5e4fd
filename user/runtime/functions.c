// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "runtime/functions.h"

#include <stdlib.h>
#include <string.h>

#include "binary/exits.h"
#include "runtime/symbol_match.h"
#include "util/error.h"
#include "util/text.h"

const struct runtime function_runtime = { .name = "functions" };

struct derivation {
	struct function_table *table;
	struct code code;
	struct plan *plan;
	struct hashmap taken; /* by address: a function can have several names */
};

static int add_sites(struct derivation *derivation, u64 address, struct function *function)
{
	u16 index = function - derivation->table->functions;
	struct function_exits found;
	int err = find_exits(&derivation->code, address, &found) ?:
			  plan_add_site(derivation->plan, &derivation->code,
					(struct site){ found.entry, .role = SITE_CALL,
						       .path = function->is_inference,
						       .function = index });

	for (size_t i = 0; !err && i < found.count; i++) {
		const struct function_exit *way_out = &found.exits[i];

		function->has_tail_call |= way_out->is_tail_call;
		err = plan_add_site(
			derivation->plan, &derivation->code,
			(struct site){ way_out->address,
				       .role = way_out->is_tail_call ? SITE_TAIL_CALL : SITE_RETURN,
				       .function = index });
	}
	return err;
}

/* Overloads are told apart by their parameters, which would only clutter any other name. */
static bool is_overloaded(const struct symbol *const *matches, size_t count,
			  const struct symbol *symbol)
{
	char *name = symbol_display_name(symbol->name, false);
	bool found = false;

	for (size_t i = 0; name && !found && i < count; i++)
		found = matches[i]->address != symbol->address &&
			symbol_matches(name, matches[i]->name);
	free(name);
	return found;
}

static int add_function(struct derivation *derivation, const struct symbol *symbol,
			bool is_inference, bool with_parameters)
{
	struct function_table *table = derivation->table;
	struct function *function = &table->functions[table->count];
	u32 nr_sites = derivation->plan->nr_sites;
	int err;

	*function = (struct function){ symbol_display_name(symbol->name, with_parameters),
				       is_inference, .layer = table->nr_layers };
	if (!function->name)
		return fail_no_memory();
	err = add_sites(derivation, symbol->address, function);
	err = fail_if_starved(derivation->code.memory_failures) ?: err;
	if (err) {
		derivation->plan->nr_sites = nr_sites;
		error_set("%s cannot be traced: %s", function->name, error_text());
		free(function->name);
		return err;
	}
	table->count++;
	table->nr_layers += is_inference ? 0 : 1 + function->has_tail_call;
	return 0;
}

/* A function that an earlier request took is a match, but is not listed again. */
static int list_matches(struct derivation *derivation, const struct function_request *request,
			const struct symbol **matches, size_t *count)
{
	size_t nr_symbols, room = MAX_FUNCTIONS - derivation->table->count;
	const struct symbol *symbols = image_functions(derivation->code.image, &nr_symbols);
	bool has_match = false;

	for (size_t i = 0; i < nr_symbols; i++) {
		const struct symbol *symbol = &symbols[i];

		if (!symbol_matches(request->pattern, symbol->name))
			continue;
		has_match = true;
		if (hashmap_get(&derivation->taken, symbol->address))
			continue;
		if (*count == room)
			return fail(
				E2BIG,
				"'%s' takes the number of functions past the limit of %d; narrow it",
				request->pattern, MAX_FUNCTIONS);
		matches[(*count)++] = symbol;
		if (hashmap_put(&derivation->taken, symbol->address, derivation))
			return -ENOMEM;
	}
	return has_match ?
		       0 :
		       symbol_fail_unknown(derivation->code.image, request->file, request->pattern);
}

static int add_request(struct derivation *derivation, const struct function_request *request)
{
	const struct symbol *matches[MAX_FUNCTIONS];
	u32 count_before = derivation->table->count;
	size_t count = 0;
	int err = list_matches(derivation, request, matches, &count);

	for (size_t i = 0; !err && i < count; i++) {
		err = add_function(derivation, matches[i], request->is_inference,
				   is_overloaded(matches, count, matches[i]));
		if (err == -ENOTSUP && count > 1) {
			notice("%s", error_text());
			err = 0;
		}
	}
	if (!err && count && derivation->table->count == count_before)
		return fail(ENOTSUP, "no function that '%s' matches can be traced",
			    request->pattern);
	return err;
}

/* Inferences go first, so that a glob of spans does not take one. */
static int add_requests(struct derivation *derivation, const struct function_request *requests,
			size_t count)
{
	int err = 0;

	for (int wants_spans = 0; wants_spans < 2; wants_spans++)
		for (size_t i = 0; !err && i < count; i++)
			if (requests[i].is_inference != wants_spans &&
			    !strcmp(requests[i].file, requests->file))
				err = add_request(derivation, &requests[i]);
	return err;
}

int functions_derive(struct function_table *table, int fd, const struct function_request *requests,
		     size_t nr_requests, struct plan **result)
{
	struct derivation derivation = { table, .plan = calloc(1, sizeof(struct plan)) };
	u64 failures = memory_failures();
	struct image *image = NULL;
	int err = derivation.plan ? image_open(fd, &image) : fail_no_memory();

	err = err ?: image_read_functions(image) ?: code_open(&derivation.code, image);
	if (err) {
		error_set("%s: %s", requests->file, error_text());
	} else {
		derivation.plan->runtime = &function_runtime;
		derivation.plan->architecture = image_architecture(image);
		err = add_requests(&derivation, requests, nr_requests);
	}
	hashmap_clear(&derivation.taken, NULL);
	code_close(&derivation.code);
	image_close(image);
	err = fail_if_starved(failures) ?: err;
	if (err)
		free(derivation.plan);
	else
		*result = derivation.plan;
	return err;
}

static int add_span_layer(struct network *network, const struct function *function,
			  bool is_tail_call)
{
	struct layer *layer = network_add_layer(network);

	if (!layer)
		return -ENOMEM;
	layer->name = strdup(function->name);
	layer->op = strdup(is_tail_call ? SPAN_TAIL_CALL : SPAN_CALL);
	layer->backend = strdup("CPU");
	return layer->name && layer->op && layer->backend ? 0 : fail_no_memory();
}

int functions_describe(const struct function_table *table, const struct function *inference,
		       struct network *network)
{
	int err = 0;

	network->runtime =
		inference ? text_format("function %s", inference->name) : strdup(SPAN_RUNTIME);
	if (inference && inference->has_tail_call)
		network->missing = strdup("the callee's time, in a call that ends in a tail call");
	if (!network->runtime || (inference && inference->has_tail_call && !network->missing))
		return fail_no_memory();
	for (const struct function *span = table->functions;
	     !err && span < table->functions + table->count; span++)
		for (int is_tail = 0; !err && !span->is_inference && is_tail <= span->has_tail_call;
		     is_tail++)
			err = add_span_layer(network, span, is_tail);
	return err;
}

void functions_release(struct function_table *table)
{
	while (table->count)
		free(table->functions[--table->count].name);
}
