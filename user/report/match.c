// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Each pass gives every free layer a key, and pairs layers of equal key in order. The passes go
 * from the strongest evidence to the weakest. Data types are never evidence, so that a float model
 * matches its quantised twin.
 */
#include "report/match.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/hashmap.h"
#include "util/text.h"

#define HASH_START 0xcbf29ce484222325ULL

enum evidence {
	NAME = 1 << 0,
	KIND = 1 << 1,
	SHAPE = 1 << 2,
	PRODUCER = 1 << 3,
};

static const unsigned int passes[] = {
	NAME | KIND | SHAPE | PRODUCER, NAME | KIND | SHAPE, NAME | KIND,
	KIND | SHAPE | PRODUCER,	KIND | SHAPE,	     KIND | PRODUCER,
};

struct matcher {
	const struct network *a;
	const struct network *b;
	struct match *match;
	bool described;	 /* both sides have operators and shapes; Arm NN's own captures do not */
	bool renumbered; /* numbered names do not mean the same on both sides */
	u32 *next;	 /* for each layer of A, the next with the same key */
	u32 *sources[2]; /* for each layer of A and B, its first producer that is no conversion */
};

static u64 hash_number(u64 hash, u64 number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static u64 hash_text(u64 hash, const char *text, bool with_digits)
{
	for (; text && *text; text++)
		if (with_digits || !isdigit((u8)*text))
			hash = hash_number(hash, (u8)*text);
	return hash_number(hash, 0);
}

static u64 hash_dimensions(u64 hash, const char *tensors)
{
	bool inside = false;

	for (; tensors && *tensors; tensors++) {
		inside = *tensors == '[' || (inside && *tensors != ']');
		if (inside)
			hash = hash_number(hash, (u8)*tensors);
	}
	return hash;
}

/* The TFLite parser names a layer after its place, "Conv2D:0:7": one more layer shifts them all. */
static bool is_numbered(const char *name)
{
	const char *colon = name ? strchr(name, ':') : NULL;
	size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

	return digits && colon[digits + 1] == ':' && isdigit((u8)colon[digits + 2]);
}

static u64 hash_numbered_names(const struct network *network)
{
	u64 sum = 0;

	for (u32 i = 0; i < network->nr_layers; i++)
		if (is_numbered(network->layers[i].name))
			sum += hash_text(HASH_START, network->layers[i].name, true);
	return sum;
}

static bool is_described(const struct network *network)
{
	for (u32 i = 0; i < network->nr_layers; i++)
		if (network->layers[i].op)
			return true;
	return false;
}

static bool is_conversion(const struct layer *layer)
{
	const char *kind = layer->op ?: layer->name ?: "";

	return starts_with(kind, "Quantize") || starts_with(kind, "Dequantize") ||
	       starts_with(kind, "ConvertFp");
}

static void find_sources(const struct network *network, u32 *sources)
{
	for (u32 i = 0; i < network->nr_layers; i++) {
		const struct layer *layer = &network->layers[i];
		u32 producer = layer->nr_producers ? layer->producers[0] : UNMATCHED;

		if (producer < i && is_conversion(&network->layers[producer]))
			producer = sources[producer];
		sources[i] = producer;
	}
}

/* @source is the layer's producer, as an index into A. */
static u64 layer_key(const struct matcher *matcher, const struct layer *layer, u32 source,
		     unsigned int evidence)
{
	u64 key = HASH_START;

	if (evidence & NAME)
		key = hash_text(key, layer->name,
				!(matcher->renumbered && is_numbered(layer->name)));
	if (evidence & KIND)
		key = matcher->described ? hash_text(key, layer->op, true) :
					   hash_text(key, layer->name, false);
	if (evidence & SHAPE && matcher->described)
		key = hash_dimensions(key, layer->outputs);
	return evidence & PRODUCER ? hash_number(key, source) : key;
}

/* Maps each key to the entry of next[] that belongs to the first free layer of A with that key. */
static int index_free_layers(struct matcher *matcher, unsigned int evidence, struct hashmap *firsts)
{
	int err = 0;

	for (u32 i = matcher->a->nr_layers; i-- && !err;) {
		const u32 *later;
		u64 key;

		if (matcher->match->in_b[i] != UNMATCHED)
			continue;
		key = layer_key(matcher, &matcher->a->layers[i], matcher->sources[0][i], evidence);
		later = hashmap_get(firsts, key);
		matcher->next[i] = later ? (u32)(later - matcher->next) : UNMATCHED;
		err = hashmap_put(firsts, key, &matcher->next[i]);
	}
	return err;
}

static int find_partner(struct matcher *matcher, u32 index, unsigned int evidence,
			struct hashmap *firsts)
{
	struct match *match = matcher->match;
	u32 source = matcher->sources[1][index];
	const u32 *first;
	u64 key;

	if (source != UNMATCHED) {
		source = match->in_a[source];
		if (source == UNMATCHED && evidence & PRODUCER)
			return 0;
	}
	key = layer_key(matcher, &matcher->b->layers[index], source, evidence);
	first = hashmap_remove(firsts, key);
	if (!first)
		return 0;
	match->in_a[index] = (u32)(first - matcher->next);
	match->in_b[match->in_a[index]] = index;
	return *first == UNMATCHED ? 0 : hashmap_put(firsts, key, &matcher->next[*first]);
}

static int run_pass(struct matcher *matcher, unsigned int evidence)
{
	struct hashmap firsts = { 0 };
	int err = index_free_layers(matcher, evidence, &firsts);

	for (u32 i = 0; i < matcher->b->nr_layers && !err; i++)
		if (matcher->match->in_a[i] == UNMATCHED)
			err = find_partner(matcher, i, evidence, &firsts);
	hashmap_clear(&firsts, NULL);
	return err;
}

/* Any two networks have an input and an output in common, so those say nothing. */
static void rate_match(const struct matcher *matcher)
{
	struct match *match = matcher->match;
	double layers = 0, paired = 0, score = 0;

	for (u32 i = 0; i < matcher->b->nr_layers; i++)
		layers += !matcher->b->layers[i].is_binding;
	for (u32 i = 0; i < matcher->a->nr_layers; i++) {
		const struct layer *layer = &matcher->a->layers[i], *partner;

		layers += !layer->is_binding;
		if (layer->is_binding || match->in_b[i] == UNMATCHED)
			continue;
		partner = &matcher->b->layers[match->in_b[i]];
		paired += 2;
		score += 1;
		score += 0.5 * (layer_key(matcher, layer, 0, NAME) ==
				layer_key(matcher, partner, 0, NAME));
		score += 0.5 * (layer_key(matcher, layer, 0, SHAPE) ==
				layer_key(matcher, partner, 0, SHAPE));
	}
	match->likeness = layers ? paired / layers : 1;
	match->score = layers ? score / layers : 1;
}

static u32 *new_indices(size_t count)
{
	u32 *indices = malloc((count + 1) * sizeof(*indices));

	return indices ? memset(indices, 0xff, (count + 1) * sizeof(*indices)) : NULL;
}

int match_layers(const struct network *a, const struct network *b, struct match *match)
{
	struct matcher matcher = {
		.a = a,
		.b = b,
		.match = match,
		.described = is_described(a) && is_described(b),
		.renumbered = hash_numbered_names(a) != hash_numbered_names(b),
		.next = new_indices(a->nr_layers),
		.sources = { new_indices(a->nr_layers), new_indices(b->nr_layers) },
	};
	int err = 0;

	*match = (struct match){ new_indices(a->nr_layers), new_indices(b->nr_layers) };
	if (!matcher.next || !matcher.sources[0] || !matcher.sources[1] || !match->in_a ||
	    !match->in_b) {
		err = fail_no_memory();
		goto out;
	}
	find_sources(a, matcher.sources[0]);
	find_sources(b, matcher.sources[1]);
	for (size_t i = 0; i < ARRAY_SIZE(passes) && !err; i++)
		err = run_pass(&matcher, passes[i]);
	rate_match(&matcher);
out:
	free(matcher.next);
	free(matcher.sources[0]);
	free(matcher.sources[1]);
	if (err)
		match_clear(match);
	return err;
}

void match_clear(struct match *match)
{
	free(match->in_a);
	free(match->in_b);
	*match = (struct match){ 0 };
}

u64 network_fingerprint(const struct network *network)
{
	u64 hash = HASH_START;

	for (u32 i = 0; i < network->nr_layers; i++) {
		const struct layer *layer = &network->layers[i];

		hash = hash_text(hash, layer->name, true);
		hash = hash_text(hash, layer->op, true);
		hash = hash_text(hash, layer->outputs, true);
		for (u32 j = 0; j < layer->nr_producers; j++)
			hash = hash_number(hash, layer->producers[j]);
	}
	return hash;
}
