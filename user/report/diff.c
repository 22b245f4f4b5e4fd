// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/diff.h"

#include <stdlib.h>

#include "util/error.h"

#define MIN_LIKENESS 0.5
/* Networks without an identical twin are compared each with each, layer by layer. */
#define MAX_COMPARED_LAYERS 20000000ULL
#define MAX_CANDIDATES	    1000000ULL

struct member {
	const struct network_stats *entry;
	struct member *partner;
	struct member *next_twin;
};

struct team {
	struct member *members;
	size_t count;
};

struct candidate {
	struct member *a;
	struct member *b;
	double score;
};

static int list_members(struct team *team, const struct stats *stats)
{
	const struct network_stats *entry;
	size_t count = 0;

	for (entry = stats->first; entry; entry = entry->next)
		count++;
	team->members = calloc(count + 1, sizeof(*team->members));
	if (!team->members)
		return fail_no_memory();
	for (entry = stats->first; entry; entry = entry->next)
		if (entry->latency.count && !is_span_network(entry->network))
			team->members[team->count++] = (struct member){ entry };
	return 0;
}

static void join(struct member *a, struct member *b)
{
	a->partner = b;
	b->partner = a;
}

static u64 twin_key(const struct member *member)
{
	return network_fingerprint(member->entry->network) + member->entry->phase;
}

static bool are_comparable(const struct member *a, const struct member *b)
{
	return a->entry->phase == b->entry->phase;
}

static int join_twins(struct team *a, struct team *b)
{
	struct hashmap firsts = { 0 };
	int err = 0;

	for (size_t i = a->count; i-- && !err;) {
		u64 key = twin_key(&a->members[i]);

		a->members[i].next_twin = hashmap_get(&firsts, key);
		err = hashmap_put(&firsts, key, &a->members[i]);
	}
	for (size_t i = 0; i < b->count && !err; i++) {
		u64 key = twin_key(&b->members[i]);
		struct member *twin = hashmap_remove(&firsts, key);

		if (!twin)
			continue;
		join(twin, &b->members[i]);
		if (twin->next_twin)
			err = hashmap_put(&firsts, key, twin->next_twin);
	}
	hashmap_clear(&firsts, NULL);
	return err;
}

static u64 count_singles(const struct team *team, u64 *layers)
{
	u64 count = 0;

	for (size_t i = 0; i < team->count; i++) {
		if (team->members[i].partner)
			continue;
		count++;
		*layers += team->members[i].entry->network->nr_layers;
	}
	return count;
}

static int add_candidates(struct member *a, struct team *others, struct candidate *candidates,
			  size_t *count)
{
	for (struct member *b = others->members; b < others->members + others->count; b++) {
		struct match match;
		int err;

		if (b->partner || !are_comparable(a, b))
			continue;
		err = match_layers(a->entry->network, b->entry->network, &match);
		if (err)
			return err;
		if (match.likeness >= MIN_LIKENESS)
			candidates[(*count)++] = (struct candidate){ a, b, match.score };
		match_clear(&match);
	}
	return 0;
}

static int by_score(const void *first, const void *second)
{
	const struct candidate *x = first, *y = second;

	if (x->score != y->score)
		return x->score < y->score ? 1 : -1;
	if (x->a != y->a)
		return x->a < y->a ? -1 : 1;
	return (x->b > y->b) - (x->b < y->b);
}

static int join_relatives(struct team *a, struct team *b)
{
	u64 layers_a = 0, singles_a = count_singles(a, &layers_a);
	u64 layers_b = 0, singles_b = count_singles(b, &layers_b);
	struct candidate *candidates;
	size_t count = 0;
	int err = 0;

	if (singles_a * singles_b > MAX_CANDIDATES ||
	    layers_a * singles_b + layers_b * singles_a > MAX_COMPARED_LAYERS)
		return fail(
			E2BIG,
			"too many differing networks to pair (%llu and %llu); use --pid or --to",
			singles_a, singles_b);
	candidates = calloc(singles_a * singles_b + 1, sizeof(*candidates));
	if (!candidates)
		return fail_no_memory();
	for (size_t i = 0; i < a->count && singles_b && !err; i++)
		if (!a->members[i].partner)
			err = add_candidates(&a->members[i], b, candidates, &count);
	qsort(candidates, count, sizeof(*candidates), by_score);
	for (size_t i = 0; i < count; i++)
		if (!candidates[i].a->partner && !candidates[i].b->partner)
			join(candidates[i].a, candidates[i].b);
	free(candidates);
	return err;
}

static int add_pair(struct diff *diff, const struct member *a, const struct member *b, double floor)
{
	struct pair *pair = &diff->pairs[diff->nr_pairs++];

	if (a) {
		pair->sides[SIDE_A] = a->entry;
		estimate_add(&pair->latency.a, &a->entry->latency, 1);
	}
	if (b) {
		pair->sides[SIDE_B] = b->entry;
		estimate_add(&pair->latency.b, &b->entry->latency, 1);
	}
	change_judge(&pair->latency, floor * pair->latency.a.median);
	return a && b ? match_layers(a->entry->network, b->entry->network, &pair->match) : 0;
}

static int list_pairs(struct diff *diff, const struct team *a, const struct team *b, double floor)
{
	int err = 0;

	diff->pairs = calloc(a->count + b->count + 1, sizeof(*diff->pairs));
	if (!diff->pairs)
		return fail_no_memory();
	for (size_t i = 0; i < a->count && !err; i++)
		err = add_pair(diff, &a->members[i], a->members[i].partner, floor);
	for (size_t i = 0; i < b->count && !err; i++)
		if (!b->members[i].partner)
			err = add_pair(diff, NULL, &b->members[i], floor);
	return err;
}

static int join_teams(struct team *a, struct team *b)
{
	/* With one on each side, the user has said what to compare. */
	if (a->count != 1 || b->count != 1 || !are_comparable(a->members, b->members))
		return join_twins(a, b) ?: join_relatives(a, b);
	join(a->members, b->members);
	return 0;
}

int diff_build(struct diff *diff, const struct stats *a, const struct stats *b, double floor)
{
	struct team team_a = { 0 }, team_b = { 0 };
	int err = list_members(&team_a, a) ?: list_members(&team_b, b);

	*diff = (struct diff){ .sides = { a, b } };
	if (!err)
		err = join_teams(&team_a, &team_b) ?: list_pairs(diff, &team_a, &team_b, floor);
	free(team_a.members);
	free(team_b.members);
	return err;
}

void diff_clear(struct diff *diff)
{
	for (size_t i = 0; i < diff->nr_pairs; i++)
		match_clear(&diff->pairs[i].match);
	free(diff->pairs);
	*diff = (struct diff){ 0 };
}
