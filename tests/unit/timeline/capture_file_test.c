// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/sample.h"
#include "support/unit.h"
#include "timeline/capture_file.h"
#include "timeline/encode.h"
#include "timeline/reader.h"

static struct capture_file *file;

static struct stat status_of(const char *path)
{
	struct stat status;

	assert_ok(lstat(path, &status));
	return status;
}

static void record(const char *path)
{
	struct timeline_writer *writer;

	assert_ok(capture_file_create(path, &file));
	assert_ok(timeline_writer_new(capture_file_output(file), 1, "app", &writer));
	sample_stream(timeline_writer_sink(writer), 1);
	timeline_writer_free(writer);
}

static int nr_losses;

static int count_loss(struct sink *sink, const struct loss *loss)
{
	nr_losses++;
	return 0;
}

static void assert_readable(const char *path, bool cut)
{
	int fd = open(path, O_RDONLY);
	struct read_summary summary;

	nr_losses = 0;
	assert_ok(timeline_read_fd(fd, &(struct sink){ .loss = count_loss }, &summary));
	assert_int_equal(nr_losses, 3);
	assert_int_equal(summary.cut, cut);
	close(fd);
}

static void keeps_and_restores_the_old_file(void **state)
{
	record("run");
	assert_int_equal(capture_file_size(file), status_of("run").st_size);
	assert_ok(capture_file_close(file));
	assert_int_equal(status_of("run").st_mode, S_IFREG | 0600);
	assert_ok(capture_file_create("run", &file));
	assert_readable("run.old", false);
	capture_file_discard(file);
	assert_readable("run", false);
}

static void belongs_to_the_sudo_user(void **state)
{
	bool root = geteuid() == 0;

	setenv("SUDO_UID", "1234", 1);
	setenv("SUDO_GID", "5678", 1);
	record("owned");
	assert_ok(capture_file_close(file));
	unsetenv("SUDO_UID");
	assert_int_equal(status_of("owned").st_uid, root ? 1234 : geteuid());
	assert_int_equal(status_of("owned").st_gid, root ? 5678 : getegid());
}

static void refuses_links_and_directories(void **state)
{
	assert_ok(symlink("target", "link"));
	assert_int_equal(capture_file_create("link", &file), -ELOOP);
	assert_int_equal(access("target", F_OK), -1);
	assert_int_equal(capture_file_create(".", &file), -EISDIR);
	assert_int_equal(capture_file_create("absent/run", &file), -ENOENT);
}

static void refuses_a_terminal(void **state)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), saved = dup(STDOUT_FILENO), err;

	dup2(terminal, STDOUT_FILENO);
	err = capture_file_create("-", &file);
	dup2(saved, STDOUT_FILENO);
	close(saved);
	close(terminal);
	assert_int_equal(err, -EINVAL);
	assert_contains(error_text(), "is a terminal");
}

static void writes_a_fifo_in_place(void **state)
{
	int reader;

	assert_ok(mkfifo("fifo", 0640));
	reader = open("fifo", O_RDONLY | O_NONBLOCK);
	record("fifo");
	close(reader);
	assert_int_equal(capture_file_output(file)->write(capture_file_output(file), "", 1),
			 -EPIPE);
	capture_file_discard(file);
	assert_int_equal(status_of("fifo").st_mode, S_IFIFO | 0640);
}

static void gzip_is_readable_before_it_is_closed(void **state)
{
	record("run.gz");
	assert_readable("run.gz", true);
	assert_ok(capture_file_close(file));
	assert_readable("run.gz", false);
}

/* Writes two packets of 100 bytes with room for @room, and returns how much the file grew. */
static off_t overfill(const char *path, off_t room)
{
	struct rlimit saved, limit;
	u8 packets[200] = { 0 };
	off_t size;
	int err;

	record(path);
	size = status_of(path).st_size;
	encode_packet_header(packets, PACKET_COUNTER_DIRECTORY, 100 - PACKET_HEADER_SIZE);
	memcpy(packets + 100, packets, 100);
	assert_ok(getrlimit(RLIMIT_FSIZE, &saved));
	limit = (struct rlimit){ size + room, saved.rlim_max };
	assert_ok(setrlimit(RLIMIT_FSIZE, &limit));
	err = capture_file_output(file)->write(capture_file_output(file), packets, sizeof(packets));
	assert_ok(setrlimit(RLIMIT_FSIZE, &saved));
	assert_int_equal(err, -EFBIG);
	assert_int_equal(capture_file_close(file), -EFBIG);
	return status_of(path).st_size - size;
}

static void a_full_file_ends_where_it_was_flushed(void **state)
{
	assert_int_equal(overfill("full", 150), 0);
	assert_readable("full", false);
	assert_int_equal(overfill("full.gz", 3), 0);
	assert_readable("full.gz", true);
	assert_int_equal(overfill("ended.gz", 10), 10);
	assert_readable("ended.gz", false);
}

static int write_losses(struct sink *sink, int count)
{
	int err = 0;

	while (!err && count--)
		err = sink->loss(sink, &(struct loss){ 1, 2, .reason = "padding" });
	return err;
}

/* It is long enough for the largest batches, which take another way into the kernel. */
static void a_long_capture_fills_most_of_the_room(void **state)
{
	for (rlim_t room = 400 << 10; room < 16 << 20; room *= 6) {
		struct timeline_writer *writer;
		struct read_summary summary;
		struct rlimit saved;
		int err, fd;

		assert_ok(capture_file_create("long", &file));
		assert_ok(timeline_writer_new(capture_file_output(file), 1, "app", &writer));
		assert_ok(getrlimit(RLIMIT_FSIZE, &saved));
		assert_ok(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, saved.rlim_max }));
		err = write_losses(timeline_writer_sink(writer), 1000000);
		assert_ok(setrlimit(RLIMIT_FSIZE, &saved));
		assert_int_equal(err, -EFBIG);
		timeline_writer_free(writer);
		assert_int_equal(capture_file_close(file), -EFBIG);
		assert_in_range(status_of("long").st_size, room / 8 * 7, room);
		fd = open("long", O_RDONLY);
		assert_ok(timeline_read_fd(fd, &(struct sink){ 0 }, &summary));
		assert_false(summary.cut);
		close(fd);
	}
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_and_restores_the_old_file),
		cmocka_unit_test(belongs_to_the_sudo_user),
		cmocka_unit_test(refuses_links_and_directories),
		cmocka_unit_test(refuses_a_terminal),
		cmocka_unit_test(writes_a_fifo_in_place),
		cmocka_unit_test(gzip_is_readable_before_it_is_closed),
		cmocka_unit_test(a_full_file_ends_where_it_was_flushed),
		cmocka_unit_test(a_long_capture_fills_most_of_the_room),
	};
	char directory[] = "/tmp/nnsnoop-test-XXXXXX";
	int failures;

	if (!mkdtemp(directory) || chdir(directory))
		return 1;
	umask(022);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	failures = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return failures;
}
