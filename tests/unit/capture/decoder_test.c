// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Feeds the decoder records as BPF would send them, for a plan made by hand. */
#include "support/unit.h"

#include "capture/decoder.h"
#include "support/transcript.h"

#define ID	7 /* of the one thread, and of its process */
#define NETWORK 3
#define OUTER	0x9000 /* stack pointers on entry */
#define INNER	0x8000
#define FRAME	0x40

#define HANDLE(layer) (0x500 + (layer))
#define SLOT(layer)   (0x700 + (layer))

#define TASK "task 7 7 app\n"
#define GRAPH                                          \
	TASK "network 3 7 7 1 0 Arm NN|(none)\n"       \
	     " layer a|Input|(none)|(none)|(none)|1\n" \
	     " layer b|Input|(none)|(none)|(none)|1\n" \
	     " layer c|Addition|(none)|(none)|(none)|0 0 1\n"

/* A site's index is its role. As in a real plan, a step does not know its frame's size. */
static const struct plan plan = {
	.runtime = &armnn_runtime,
	.sites = { { .role = SITE_BEGIN },
		   { .role = SITE_FIRST, .frame_offset = FRAME },
		   { .role = SITE_STEP },
		   { .role = SITE_END, .frame_offset = FRAME },
		   { .role = SITE_THROW, .frame_offset = FRAME } },
	.nr_sites = 5,
	.layout = { .parts = LAYOUT_GRAPH | LAYOUT_SLOTS, .paths = { { MAX_QUEUES } } },
	.operators = { "Input", "Addition" },
	.nr_operators = 2,
};

static struct transcript transcript;
static struct decoder decoder;
static struct hits_record batch;
static u32 lost_records, lost_inferences;
static u64 now;

/* The copy has the record's exact size, so that the sanitizer sees any read beyond it. */
static int send_record(struct record_header *header, enum record_kind kind, size_t size)
{
	void *copy = malloc(size);
	int err;

	*header = (struct record_header){ now,		kind,	 size,	       ID,
					  ID,		NETWORK, lost_records, lost_inferences,
					  .comm = "app" };
	err = decoder_add(&decoder, memcpy(copy, header, size), size, ID, ID);
	free(copy);
	return err;
}

/* Layers 0 and 1 are inputs, and layer 2 adds them. */
static void send_layer(u32 index)
{
	u16 nr_inputs = index == 2 ? 2 : 0;
	struct layer_buffer buffer = { { .index = index, index == 2, nr_inputs, 1, 2 } };
	struct slot_record *slot = (struct slot_record *)buffer.tail;

	for (u32 i = 0; i < nr_inputs; i++)
		*slot++ = (struct slot_record){ SLOT(i), .type = NO_TENSOR };
	*slot++ = (struct slot_record){ SLOT(index), HANDLE(index) };
	*(char *)slot = "abc"[index];
	assert_ok(send_record(&buffer.record.header, RECORD_LAYER,
			      (char *)slot + buffer.record.name_size - (char *)&buffer));
}

static void send_network(u32 main_queue_length)
{
	struct network_record network = { .start_time = 1, .load_observed = true };
	struct structure_end_record end = { .nr_layers = 3, main_queue_length };

	assert_ok(send_record(&network.header, RECORD_NETWORK, sizeof(network)));
	for (u32 i = 0; i < end.nr_layers; i++)
		send_layer(i);
	assert_ok(send_record(&end.header, RECORD_STRUCTURE_END, sizeof(end)));
}

static void start(u32 main_queue_length)
{
	transcript_start(&transcript);
	decoder = (struct decoder){ &transcript.sink, { &plan } };
	batch = (struct hits_record){ 0 };
	lost_records = lost_inferences = 0;
	now = 1;
	send_network(main_queue_length);
}

static void append(const void *data, size_t size)
{
	memcpy(&batch.words[batch.nr_words], data, size);
	batch.nr_words += size / sizeof(__u64);
}

static void hit(enum site_role role, u64 stack, u64 time)
{
	u64 pointer = role == SITE_BEGIN ? stack : stack - FRAME;

	now = time;
	append(&(struct hit){ time, pointer << STACK_SHIFT | role }, sizeof(struct hit));
}

/* One input is copied, to the tensor @handle; with 0, both are imported. */
static void begin(u64 stack, u64 time, u64 handle)
{
	struct begin_detail detail = { NETWORK, { !!handle, 1, 0 }, !!handle };

	hit(SITE_BEGIN, stack, time);
	append(&detail, sizeof(detail));
	append(&handle, detail.nr_handles * sizeof(handle));
	hit(SITE_FIRST, stack, time + 1);
}

static void end(u64 stack, u64 time)
{
	hit(SITE_STEP, stack, time - 1);
	hit(SITE_END, stack, time);
}

static size_t batch_size(void)
{
	return offsetof(struct hits_record, words) + batch.nr_words * sizeof(__u64);
}

static void next_batch(void)
{
	batch.sequence++;
	batch.nr_words = 0;
}

static void send_batch(void)
{
	assert_ok(send_record(&batch.header, RECORD_HITS, batch_size()));
	next_batch();
}

/* Returns the transcript, which the caller frees. */
static char *finish(void)
{
	send_batch();
	assert_ok(decoder_note_losses(&decoder, lost_records, lost_inferences, now));
	decoder_release(&decoder);
	return transcript_finish(&transcript);
}

static void expect(const char *expected)
{
	char *text = finish();

	assert_string_equal(text, expected);
	free(text);
}

static void nested_inferences_keep_their_own_steps(void **state)
{
	start(1);
	begin(OUTER, 10, 0);
	begin(INNER, 20, 0);
	end(INNER, 30);
	send_batch();
	end(OUTER, 40);
	expect(GRAPH "inference 3 20 30 7 (none)\n execution 2 21 29 7 0\n"
		     "inference 3 10 40 7 (none)\n execution 2 11 39 7 0\n");
}

static void an_unwound_frame_leaves_the_next_inference_right(void **state)
{
	start(1);
	begin(OUTER, 10, 0);
	begin(OUTER, 20, 0);
	end(OUTER, 30);
	expect(GRAPH "inference 3 10 20 7 an exception left it\n execution 2 11 20 7 1\n"
		     "inference 3 20 30 7 (none)\n execution 2 21 29 7 0\n");
}

static void an_unwound_frame_does_not_take_its_callers_step(void **state)
{
	start(1);
	begin(OUTER, 10, 0);
	begin(INNER, 20, 0);
	end(OUTER, 30);
	expect(GRAPH "inference 3 20 29 7 an exception left it\n execution 2 21 29 7 1\n"
		     "inference 3 10 30 7 (none)\n execution 2 11 29 7 0\n");
}

static void a_caught_exception_does_not_end_the_caller(void **state)
{
	start(1);
	begin(OUTER, 10, 0);
	begin(INNER, 20, 0);
	hit(SITE_THROW, INNER, 25);
	hit(SITE_END, INNER, 26);
	end(OUTER, 30);
	expect(GRAPH "inference 3 20 25 7 a workload threw an exception\n execution 2 21 25 7 1\n"
		     "inference 3 10 30 7 (none)\n execution 2 11 29 7 0\n");
}

static void a_gap_never_pairs_a_start_with_anothers_end(void **state)
{
	char *text;

	start(1);
	begin(OUTER, 10, 0);
	send_batch();
	end(OUTER, 20);
	begin(OUTER, 30, 0);
	next_batch();
	lost_records = lost_inferences = 1;
	end(OUTER, 40);
	begin(OUTER, 50, 0);
	end(OUTER, 60);
	text = finish();
	assert_contains(text, "inference 3 50 60 7 (none)\n execution 2 51 59 7 0\n");
	assert_contains(text, "--buffer");
	assert_int_equal(decoder.totals.inferences, 1);
	assert_int_equal(decoder.totals.lost_inferences, 2);
	assert_int_equal(decoder.totals.lost_records, 1);
	free(text);
}

static void records_of_the_wrong_size_are_refused(void **state)
{
	static const struct {
		enum record_kind kind;
		size_t size;
	} cases[] = {
		{ RECORD_THREAD, sizeof(struct record_header) - 1 },
		{ RECORD_HITS, sizeof(struct record_header) },
		{ RECORD_HITS, offsetof(struct hits_record, words) + 8 },
		{ RECORD_THREAD_EXIT, sizeof(struct record_header) },
		{ RECORD_NETWORK, sizeof(struct network_record) - 8 },
		{ RECORD_LAYER, sizeof(struct layer_record) - 8 },
		{ RECORD_STRUCTURE_END, sizeof(struct structure_end_record) + 8 },
		{ RECORD_NETWORK_END + 1, sizeof(struct record_header) },
	};
	struct hits_record blank = { 0 };

	start(1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(send_record(&blank.header, cases[i].kind, cases[i].size),
				 -EBADMSG);
	assert_int_equal(decoder_add(&decoder, &blank.header, blank.header.size - 1, ID, ID),
			 -EBADMSG);
	blank.header = (struct record_header){ .size = sizeof(blank.header), .process = 0 };
	assert_int_equal(decoder_add(&decoder, &blank.header, blank.header.size, ID, ID), -EBADMSG);
	expect(GRAPH);
}

static void layers_that_contradict_the_queue_leave_inference_times(void **state)
{
	start(2);
	begin(OUTER, 10, 0);
	end(OUTER, 20);
	expect(TASK "network 3 7 7 1 0 Arm NN|layers (3 layers do not account for 2 workloads)\n"
		    "inference 3 10 20 7 (none)\n");
}

static void an_inference_never_goes_to_a_later_network_with_its_id(void **state)
{
	start(1);
	begin(OUTER, 10, 0);
	send_batch();
	assert_ok(send_record(&(struct record_header){ 0 }, RECORD_NETWORK_END,
			      sizeof(struct record_header)));
	send_network(2);
	end(OUTER, 20);
	free(finish());
	assert_int_equal(decoder.totals.inferences, 0);
	assert_int_equal(decoder.totals.lost_inferences, 1);
}

static void a_network_of_a_library_without_networks_is_ignored(void **state)
{
	static const struct plan successor = { &function_runtime };

	start(1);
	assert_ok(send_record(&(struct record_header){ 0 }, RECORD_NETWORK_END,
			      sizeof(struct record_header)));
	decoder.plans[0] = &successor;
	send_network(1);
	expect(GRAPH "end 3 1 7\n");
}

static void run_with_one_copy(u64 handle)
{
	start(1);
	begin(OUTER, 10, handle);
	hit(SITE_STEP, OUTER, 15);
	end(OUTER, 20);
}

static void a_copied_input_is_known_by_its_handle(void **state)
{
	run_with_one_copy(HANDLE(1));
	expect(GRAPH "inference 3 10 20 7 (none)\n"
		     " execution 1 11 15 7 0\n execution 2 15 19 7 0\n");
}

static void a_copy_to_an_unknown_handle_is_a_loss(void **state)
{
	run_with_one_copy(HANDLE(9));
	expect(GRAPH "loss 20 20 0 0 some input copies match no input layer\n"
		     "inference 3 10 20 7 (none)\n execution 2 15 19 7 0\n");
}

static void start_sampling(u64 from, u64 until)
{
	start(1);
	decoder.sampling = "1s/60s";
	decoder_open_window(&decoder, from);
	decoder_close_window(&decoder, until);
}

static void only_an_inference_inside_the_window_keeps_its_steps(void **state)
{
	start_sampling(30, 60);
	for (u64 time = 10; time <= 70; time += 20) {
		begin(OUTER, time, 0);
		end(OUTER, time + 10);
	}
	expect(GRAPH "inference 3 10 20 7 (none)\n"
		     "inference 3 30 40 7 (none)\n execution 2 31 39 7 0\n"
		     "inference 3 50 60 7 (none)\ninference 3 70 80 7 (none)\n");
}

static void steps_that_an_edge_hid_are_no_exception_and_no_loss(void **state)
{
	struct begin_detail detail = { NETWORK, { 0, 1, 0 } };

	start_sampling(15, 35);
	hit(SITE_BEGIN, OUTER, 10);
	append(&detail, sizeof(detail));
	end(OUTER, 20);
	begin(OUTER, 30, 0);
	hit(SITE_END, OUTER, 40);
	expect(GRAPH "inference 3 10 20 7 (none)\ninference 3 30 40 7 (none)\n");
}

static void an_inference_from_one_window_to_the_next_keeps_its_total(void **state)
{
	start_sampling(5, UINT64_MAX);
	begin(OUTER, 10, 0);
	send_batch();
	decoder_close_window(&decoder, 20);
	decoder_open_window(&decoder, 30);
	end(OUTER, 40);
	expect(GRAPH "inference 3 10 40 7 (none)\n");
}

static void a_throw_between_windows_is_still_unfinished(void **state)
{
	start_sampling(1, 5);
	begin(OUTER, 10, 0);
	hit(SITE_THROW, OUTER, 20);
	expect(GRAPH "inference 3 10 20 7 a workload threw an exception\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nested_inferences_keep_their_own_steps),
		cmocka_unit_test(an_unwound_frame_leaves_the_next_inference_right),
		cmocka_unit_test(an_unwound_frame_does_not_take_its_callers_step),
		cmocka_unit_test(a_caught_exception_does_not_end_the_caller),
		cmocka_unit_test(a_gap_never_pairs_a_start_with_anothers_end),
		cmocka_unit_test(records_of_the_wrong_size_are_refused),
		cmocka_unit_test(layers_that_contradict_the_queue_leave_inference_times),
		cmocka_unit_test(an_inference_never_goes_to_a_later_network_with_its_id),
		cmocka_unit_test(a_network_of_a_library_without_networks_is_ignored),
		cmocka_unit_test(a_copied_input_is_known_by_its_handle),
		cmocka_unit_test(a_copy_to_an_unknown_handle_is_a_loss),
		cmocka_unit_test(only_an_inference_inside_the_window_keeps_its_steps),
		cmocka_unit_test(steps_that_an_edge_hid_are_no_exception_and_no_loss),
		cmocka_unit_test(an_inference_from_one_window_to_the_next_keeps_its_total),
		cmocka_unit_test(a_throw_between_windows_is_still_unfinished),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
