// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "binary/accessor.h"

#include "binary/explorer.h"
#include "util/text.h"

#define MAX_READS	 64
#define MAX_ELEMENT_SIZE 1024

#define CONST_STRING_METHOD "_ZNKSt7__cxx1112basic_string"

struct query {
	struct explorer explorer;
	struct mock_object object;
	bool follows_calls;
	const char *callee;
	struct value passed;
	struct field reads[MAX_READS]; /* offset and size */
	size_t nr_reads;
	u32 vector;
	u64 vector_bytes;
};

static u32 object_term(const struct query *query)
{
	return TERM_ARGUMENT0 + query->object.argument;
}

static void note_read(struct query *query, u64 offset, u8 size)
{
	if (query->nr_reads < MAX_READS && offset < MAX_MEMBER_OFFSET)
		query->reads[query->nr_reads++] = (struct field){ offset, size };
}

static bool load_member(struct machine *machine, struct value address, u8 size,
			struct value *result)
{
	struct query *query = machine->context;

	if (address.term != object_term(query) || address.offset >= MAX_MEMBER_OFFSET)
		return false;
	note_read(query, address.offset, size);
	if (query->vector_bytes && address.offset == query->vector + 8) {
		*result = machine_loaded(machine, (struct value){ address.term, query->vector }, 8);
		result->offset = query->vector_bytes;
		return true;
	}
	for (size_t i = 0; i < query->object.nr_fields; i++) {
		if (query->object.fields[i].offset == address.offset) {
			*result = constant_value(query->object.fields[i].value);
			return true;
		}
	}
	*result = constant_value(1);
	return query->object.all_ones;
}

static enum call_action choose_action(struct explorer *explorer, struct call *call)
{
	struct query *query = explorer->machine.context;

	/* Handing a member to a method of std::string is reading its pointer and its length. */
	for (int i = 0; i < 2 && starts_with(call->name, CONST_STRING_METHOD); i++) {
		if (call->arguments[i].term == object_term(query)) {
			note_read(query, call->arguments[i].offset, 8);
			note_read(query, call->arguments[i].offset + 8, 8);
		}
	}
	if (query->callee && starts_with(call->name, query->callee)) {
		if (!query->passed.term)
			query->passed = call->arguments[0];
		return CALL_END_PATH;
	}
	if (query->follows_calls || call->arguments[0].term == object_term(query) ||
	    call->arguments[1].term == object_term(query))
		return query->callee ? CALL_SKIP : CALL_FOLLOW;
	return CALL_SKIP;
}

static bool ask(struct code *code, const char *function, struct query *query, const u64 *number)
{
	const struct symbol *symbol = image_find_function(code->image, function);
	struct state start;

	query->explorer.machine = (struct machine){ code, load_member, query };
	query->explorer.call = choose_action;
	machine_start(&query->explorer.machine, &start);
	if (number)
		start.registers[code->isa->arguments[0]] = constant_value(*number);
	return symbol && !explore(&query->explorer, symbol->address, &start);
}

static bool finish(struct query *query, bool answer)
{
	explorer_release(&query->explorer);
	return answer;
}

static bool describe_member(const struct machine *machine, struct value value,
			    struct member *member)
{
	u32 reversed[MAX_MEMBER_DEPTH];

	*member = (struct member){ .addend = value.offset };
	while (value.offset < MAX_MEMBER_OFFSET && member->depth < MAX_MEMBER_DEPTH &&
	       machine_source(machine, (struct value){ value.term }, &value))
		reversed[member->depth++] = value.offset;
	for (u32 i = 0; i < member->depth; i++)
		member->offsets[i] = reversed[member->depth - 1 - i];
	return value.term == TERM_ARGUMENT0 && value.offset < MAX_MEMBER_OFFSET;
}

bool accessor_returns_from(struct code *code, const char *function,
			   const struct mock_object *object, struct member *member)
{
	struct query query = { .object = *object, .follows_calls = true };
	struct value result;

	return finish(&query, ask(code, function, &query, NULL) &&
				      explorer_result(&query.explorer, &result) &&
				      describe_member(&query.explorer.machine, result, member));
}

bool accessor_returns(struct code *code, const char *function, struct member *member)
{
	return accessor_returns_from(code, function, &(struct mock_object){ 0 }, member);
}

bool accessor_passes(struct code *code, const char *function, const char *callee,
		     struct member *member)
{
	struct query query = { .callee = callee, .explorer.first_visit_only = true };

	return finish(&query,
		      ask(code, function, &query, NULL) &&
			      describe_member(&query.explorer.machine, query.passed, member));
}

static bool has_read_word(const struct query *query, u32 offset)
{
	for (size_t i = 0; i < query->nr_reads; i++)
		if (query->reads[i].offset == offset && query->reads[i].value == 8)
			return true;
	return false;
}

bool accessor_pair(struct code *code, const char *function, int argument, u32 except, u32 *offset)
{
	struct query query = { .object.argument = argument, .explorer.first_visit_only = true };
	bool found = false;

	if (!ask(code, function, &query, NULL))
		return finish(&query, false);
	for (size_t i = 0; i < query.nr_reads; i++) {
		u32 at = query.reads[i].offset;

		if (at == except || !has_read_word(&query, at) || !has_read_word(&query, at + 8))
			continue;
		if (found && at != *offset)
			return finish(&query, false);
		found = true;
		*offset = at;
	}
	return finish(&query, found);
}

static bool compute(struct code *code, const char *function, struct query *query, const u64 *number,
		    u64 *result)
{
	struct value value = { 0 };
	bool is_known;

	query->explorer.unrolls_loops = true;
	is_known = ask(code, function, query, number) && explorer_result(&query->explorer, &value);
	*result = value.offset;
	return finish(query, is_known && value.term == TERM_CONSTANT);
}

static bool has_length(struct code *code, const char *function, u32 offset, u32 size, u32 length)
{
	struct query query = { .vector = offset, .vector_bytes = (u64)size * length };
	u64 result;

	return compute(code, function, &query, NULL, &result) && (u32)result == length;
}

bool accessor_vector(struct code *code, const char *function, u32 *offset, u32 *element_size)
{
	if (!accessor_pair(code, function, 0, MAX_MEMBER_OFFSET, offset))
		return false;
	for (*element_size = 8; *element_size <= MAX_ELEMENT_SIZE; *element_size += 8)
		if (has_length(code, function, *offset, *element_size, 1009) &&
		    has_length(code, function, *offset, *element_size, 1))
			return true;
	return false;
}

bool accessor_computes(struct code *code, const char *function, const struct mock_object *object,
		       u64 *result)
{
	return compute(code, function, &(struct query){ .object = *object }, NULL, result);
}

bool accessor_can_return(struct code *code, const char *function, const struct mock_object *object)
{
	struct query query = { .object = *object };
	bool was_run = ask(code, function, &query, NULL);

	for (size_t i = 0; was_run && i < query.explorer.nr_nodes; i++)
		if (query.explorer.nodes[i]->returns)
			return finish(&query, true);
	return finish(&query, false);
}

bool accessor_first_read(struct code *code, const char *function, int argument, u32 *offset)
{
	struct query query = { .object.argument = argument, .explorer.first_visit_only = true };
	bool was_run = ask(code, function, &query, NULL);

	*offset = query.reads[0].offset;
	return finish(&query, was_run && query.nr_reads);
}

bool accessor_names(struct code *code, const char *function, u32 number, char *name, size_t size)
{
	u64 address;

	return compute(code, function, &(struct query){ 0 }, &(u64){ number }, &address) &&
	       image_read_string(code->image, address, name, size);
}

bool accessor_member(struct code *code, const char *function, u32 *offset)
{
	struct member member;

	if (!accessor_returns(code, function, &member) || member.depth != 1 || member.addend)
		return false;
	*offset = member.offsets[0];
	return true;
}

static enum call_action return_new_object(struct explorer *explorer, struct call *call)
{
	call->result = machine_loaded(&explorer->machine, (struct value){ TERM_STACK }, 8);
	return CALL_SKIP;
}

static void note_stored_argument(const struct machine *machine, struct value address,
				 struct value value)
{
	if (same_value(value, (struct value){ TERM_ARGUMENT1 }) && address.term != TERM_STACK)
		note_read(machine->context, address.term ? address.offset : 0, 8);
}

bool accessor_stores_argument(struct code *code, const char *function, u32 *offset)
{
	const struct symbol *symbol = image_find_function(code->image, function);
	struct query query = { .explorer = { .call = return_new_object,
					     .first_visit_only = true } };

	query.explorer.machine = (struct machine){ code, NULL, &query, note_stored_argument };
	if (!symbol || explore(&query.explorer, symbol->address, NULL))
		return finish(&query, false);
	*offset = query.reads[0].offset;
	return finish(&query, query.nr_reads == 1 && *offset);
}
