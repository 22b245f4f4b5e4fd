// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Derivation on the installed Arm NN 20.08, whole and with damage. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#undef fail /* cmocka has one too */
#include "runtime/functions.h"
#include "util/error.h"

#define EXECUTE "_ZN5armnn13LoadedNetwork7ExecuteERSt10unique_ptr"

static int copy_library(void **state)
{
	static int copy;
	struct link_map *library;
	int source;

	assert_int_equal(dlinfo(dlopen("libarmnn.so.22", RTLD_LAZY), RTLD_DI_LINKMAP, &library), 0);
	source = open(library->l_name, O_RDONLY);
	copy = memfd_create("libarmnn", 0);
	assert_true(sendfile(copy, source, NULL, 1 << 30) > 0);
	*state = &copy;
	return close(source);
}

static int close_copy(void **state)
{
	return close(*(int *)*state);
}

/* Fills the start of a function with bytes that are no instruction on either architecture. */
static void ruin_function(int fd, const char *prefix)
{
	static const u8 junk[] = { 0x06, 0, 0, 0 };
	struct image *image;
	u64 offset;

	assert_int_equal(image_open(fd, &image), 0);
	assert_int_equal(image_read_functions(image), 0);
	assert_true(image_code_offset(image, image_find_function(image, prefix)->address, &offset));
	image_close(image);
	assert_int_equal(pwrite(fd, junk, sizeof(junk), offset), sizeof(junk));
}

static struct plan *derive(void **state)
{
	struct plan *plan = NULL;

	assert_int_equal(plan_derive(*(int *)*state, &plan), 0);
	return plan;
}

static void sites_on_the_hot_path_are_emulated(void **state)
{
	struct plan *plan = derive(state);
	int counts[NR_SITE_ROLES] = { 0 };

	for (u32 i = 0; i < plan->nr_sites; i++) {
		counts[plan->sites[i].role]++;
		assert_true(plan->sites[i].is_emulated || plan->sites[i].role >= SITE_THROW);
	}
	for (int role = 0; role < NR_SITE_ROLES; role++)
		assert_int_equal(counts[role], role == SITE_STEP ? 3 : role <= SITE_RETIRE);
	assert_string_equal(plan->missing, "");
	free(plan);
}

static void undecodable_execute_is_declined(void **state)
{
	struct plan *plan;

	ruin_function(*(int *)*state, EXECUTE);
	assert_int_equal(plan_derive(*(int *)*state, &plan), -ENOTSUP);
	assert_non_null(strstr(error_text(), "LoadedNetwork::Execute"));
}

static void unknown_name_accessor_leaves_inference_times(void **state)
{
	struct plan *plan;

	ruin_function(*(int *)*state, "_ZNK5armnn5Layer7GetNameEv");
	plan = derive(state);
	assert_int_equal(plan->layout.parts, 0);
	assert_non_null(strstr(plan->missing, "Layer::GetName"));
	assert_int_equal(plan->sites[0].role, SITE_BEGIN);
	free(plan);
}

static void unknown_tensor_accessor_costs_only_shapes(void **state)
{
	struct plan *plan;

	ruin_function(*(int *)*state, "_ZNK5armnn10TensorInfo11GetNumBytesEv");
	plan = derive(state);
	assert_int_equal(plan->layout.parts, LAYOUT_GRAPH | LAYOUT_BACKEND | LAYOUT_SLOTS);
	assert_non_null(strstr(plan->missing, "shapes"));
	free(plan);
}

static void truncated_library_is_refused(void **state)
{
	int fd = *(int *)*state;
	struct plan *plan;

	for (off_t size = lseek(fd, 0, SEEK_END) - 1; size; size /= 2) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_int_equal(plan_derive(fd, &plan), -ENOEXEC);
	}
}

static void file_without_functions_has_no_match(void **state)
{
	static struct function_table table;
	int fd = *(int *)*state;
	Elf64_Ehdr header;
	struct plan *plan;

	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shnum = 1;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
	assert_int_equal(
		functions_derive(&table, fd, &(struct function_request){ "lib", "*" }, 1, &plan),
		-ENOENT);
	assert_non_null(strstr(error_text(), "or any other symbol"));
}

#define LIBRARY_TEST(name) cmocka_unit_test_setup_teardown(name, copy_library, close_copy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIBRARY_TEST(sites_on_the_hot_path_are_emulated),
		LIBRARY_TEST(undecodable_execute_is_declined),
		LIBRARY_TEST(unknown_name_accessor_leaves_inference_times),
		LIBRARY_TEST(unknown_tensor_accessor_costs_only_shapes),
		LIBRARY_TEST(truncated_library_is_refused),
		LIBRARY_TEST(file_without_functions_has_no_match),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
