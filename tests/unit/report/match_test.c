// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "report/match.h"
#include "support/sample.h"
#include "support/unit.h"

/* A chain with one layer for each "name/operator/outputs" word. */
static struct network *chain(const char *description)
{
	struct network *network = network_new(1);
	char name[32], op[32], outputs[32];
	int used;

	for (; sscanf(description, " %31[^/]/%31[^/]/%31s%n", name, op, outputs, &used) == 3;
	     description += used) {
		struct layer *layer = sample_layer(network, name, op);

		free(layer->outputs);
		layer->outputs = strdup(outputs);
		if (!strcmp(op, "-")) {
			free(layer->op);
			layer->op = NULL;
		}
	}
	return network;
}

/* @expected has, for each layer of A, the digit of its index in B or a dash. */
static void assert_match(const char *first, const char *second, const char *expected)
{
	struct network *a = chain(first), *b = chain(second);
	struct match match;
	char found[16] = "";

	assert_ok(match_layers(a, b, &match));
	for (u32 i = 0; i < a->nr_layers; i++) {
		found[i] = (char)(match.in_b[i] == UNMATCHED ? '-' : '0' + match.in_b[i]);
		assert_true(match.in_b[i] == UNMATCHED || match.in_a[match.in_b[i]] == i);
	}
	assert_string_equal(found, expected);
	match_clear(&match);
	network_put(a);
	network_put(b);
}

static void names_win_over_places(void **state)
{
	assert_match("x/Abs/F[1] y/Abs/F[1] z/Abs/F[1]", "z/Abs/F[1] x/Abs/F[1]", "1-0");
}

static void equal_names_pair_in_order(void **state)
{
	assert_match("n/Abs/F[1] n/Abs/F[1] n/Exp/F[1]", "n/Abs/F[1] n/Exp/F[1]", "0-1");
}

static void another_operator_is_another_layer(void **state)
{
	assert_match("in/Input/F[1] x/Abs/F[1]", "in/Input/F[1] x/Exp/F[1]", "0-");
}

static void a_resized_layer_keeps_its_partner(void **state)
{
	assert_match("x/Abs/F[1] y/Abs/F[2]", "x/Abs/F[2] y/Abs/F[4]", "01");
}

static void quantised_twin_with_shifted_numbers(void **state)
{
	assert_match("in/Input/F[8] C:0:0/Conv/F[8] C:0:1/Conv/F[8] C:0:2/Conv/F[8] out/Output/-",
		     "in8/Input/F[8] Q:0:0/Quantize/Q[8] C:0:1/Conv/Q[8] C:0:2/Conv/Q[8] "
		     "C:0:3/Conv/Q[8] D:0:4/Dequantize/F[8] out8/Output/-",
		     "02346");
}

static void a_capture_without_operators(void **state)
{
	assert_match("in/-/- C:0:0/-/- C:0:1/-/- pool/-/-",
		     "in/Input/F[8] Quantize:0:0/Quantize/Q[8] C:0:1/Conv/Q[8] C:0:2/Conv/Q[8] "
		     "abs/Abs/Q[8]",
		     "023-");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_win_over_places),
		cmocka_unit_test(equal_names_pair_in_order),
		cmocka_unit_test(another_operator_is_another_layer),
		cmocka_unit_test(a_resized_layer_keeps_its_partner),
		cmocka_unit_test(quantised_twin_with_shifted_numbers),
		cmocka_unit_test(a_capture_without_operators),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
