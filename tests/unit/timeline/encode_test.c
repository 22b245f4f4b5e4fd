// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Our bytes against those of the encoders that Arm NN 20.08 exports. */
#include <dlfcn.h>

#include "support/sample.h"
#include "support/unit.h"
#include "timeline/encode.h"
#include "timeline/label.h"

#define STRING "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* libstdc++'s std::string, as far as a callee that only reads it can tell. */
struct cxx_string {
	const char *data;
	size_t length;
	size_t capacity[2];
};

static u8 ours[2 * MAX_PACKET_SIZE], theirs[2 * MAX_PACKET_SIZE];
static u32 written;

#define BUFFER_TYPES u8 *, u32, u32 *
#define BUFFER	     memset(theirs, 0, sizeof(theirs)), sizeof(theirs), &written

static void *armnn(const char *name)
{
	void *library = dlopen("libarmnn.so.22", RTLD_LAZY), *function;
	char symbol[256];

	if (!library) {
		print_message("skipped: %s\n", dlerror());
		skip();
	}
	snprintf(symbol, sizeof(symbol), "_ZN5armnn9profiling%s", name);
	function = dlsym(library, symbol);
	assert_non_null(function);
	return function;
}

static void assert_same(const u8 *end)
{
	assert_int_equal(end - ours, written);
	assert_memory_equal(ours, theirs, written);
	memset(ours, 0xff, sizeof(ours));
}

static void labels_and_their_guids(void **state)
{
	int (*label)(u64, const struct cxx_string *, BUFFER_TYPES) =
		armnn("30WriteTimelineLabelBinaryPacketEm" STRING "PhjRj");
	u64 (*guid_of)(const struct cxx_string *) =
		armnn("16ProfilingService11GetStaticIdE" STRING);
	u64 seed = 1;

	for (size_t length = 0; length <= MAX_LABEL_LENGTH; length += length < 71 ? 1 : 500) {
		char text[MAX_LABEL_LENGTH + 1] = "";
		struct cxx_string string = { text, length };

		for (size_t i = 0; i < length; i++)
			text[i] = (char)(1 + sample_random(&seed, 127));
		assert_int_equal(static_guid(text, length), guid_of(&string));
		assert_ok(label(seed, &string, BUFFER));
		assert_same(encode_label(ours, seed, text, length));
	}
}

static void fixed_size_messages(void **state)
{
	int (*entity)(u64, BUFFER_TYPES) = armnn("25WriteTimelineEntityBinaryEmPhjRj");
	int (*class)(u64, u64, BUFFER_TYPES) = armnn("29WriteTimelineEventClassBinaryEmmPhjRj");
	int (*event)(u64, int, u64, BUFFER_TYPES) = armnn("24WriteTimelineEventBinaryEmimPhjRj");
	int (*link)(int, u64, u64, u64, u64, BUFFER_TYPES) = armnn(
		"31WriteTimelineRelationshipBinaryENS0_25ProfilingRelationshipTypeEmmmmPhjRj");
	const u64 a = 0x8102030405060708, b = a * 3, c = a * 5, d = a * 7;

	assert_ok(entity(a, BUFFER));
	assert_same(encode_entity(ours, a));
	assert_ok(class(a, b, BUFFER));
	assert_same(encode_event_class(ours, a, b));
	assert_ok(event(a, 0x312345, b, BUFFER));
	assert_same(encode_event(ours, a, 0x312345, b));
	for (int type = LINK_RETENTION; type <= LINK_LABEL; type++) {
		assert_ok(link(type, a, b, c, d, BUFFER));
		assert_same(encode_link(ours, type, a, b, c, d));
	}
}

static void directory_and_header(void **state)
{
	int (*directory)(BUFFER_TYPES) = armnn("36WriteTimelineMessageDirectoryPackageEPhjRj");
	u64 (*header)(u32, u32, u32, u32, u32, u32) = armnn("26CreateTimelinePacketHeaderEjjjjjj");

	assert_ok(directory(BUFFER));
	assert_int_equal(written, PACKET_HEADER_SIZE + 443);
	assert_same(encode_message_directory(ours));
	encode_packet_header(ours, PACKET_MESSAGES, 4088);
	assert_int_equal(get_u64(ours), header(1, 0, 1, 0, 0, 4088));
}

static void event_classes(void **state)
{
	assert_int_equal(word_event_class(WORD_START_OF_LIFE), 0xee499457a86532ef);
	assert_int_equal(word_event_class(WORD_END_OF_LIFE), 0x960c28b8cccdcd90);
}

static void escapes_only_what_it_must(void **state)
{
	const char *text = "é\\n\\x4\\x41\t";
	char out[64] = "";

	assert_int_equal(label_escape(out, 7, &text), 4);
	label_escape(out + 4, sizeof(out) - 4, &text);
	assert_string_equal(out, "\\xc3\\xa9\\n\\x4\\x5cx41\t");
	label_unescape(out);
	assert_string_equal(out, "é\\n\\x4\\x41\t");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_and_their_guids),    cmocka_unit_test(fixed_size_messages),
		cmocka_unit_test(directory_and_header),	     cmocka_unit_test(event_classes),
		cmocka_unit_test(escapes_only_what_it_must),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
