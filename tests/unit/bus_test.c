#include <ftw.h>
#include <poll.h>
#include <stdio.h>

#include "common/bus/bus.h"
#include "common/service/clock.h"
#include "tests/unit/json_text.h"

static struct error error;
static struct topology *topology;
static char folder[32], state_dir[256];
static struct bus_sender *sender;
static struct batch_writer writer;

/* The state folder is missing, two levels deep, and too long for a socket address. */
static void set_up(void)
{
	json_t *root = json_from_text("{'switches': [{'name': 'a'}, {'name': 'b'}], 'hosts': [],"
	                              " 'links': [{'a': 'a:1', 'b': 'b:1'}]}");

	topology = topology_from_json(root, ADDRESSES_OPTIONAL, &error);
	json_decref(root);
	snprintf(folder, sizeof(folder), "/tmp/bus_test.XXXXXX");
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(state_dir, sizeof(state_dir), "%s/%0200d/state", folder, 0);
	sender = bus_sender_new(state_dir, BUS_PROBER, &error);
	ck_assert_msg(sender, "%s", error.text);
	batch_writer_init(&writer, bus_sink(sender), topology, 0, bus_new_epoch());
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

static void tear_down(void)
{
	bus_sender_free(sender);
	topology_free(topology);
	nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static struct bus_listener *listen_as_prober(void)
{
	return bus_listen(state_dir, BUS_PROBER, topology, 1, &error);
}

/* Returns true if the sender took it. */
static bool send_watch(uint32_t link, uint32_t rate)
{
	uint64_t dropped = writer.dropped;

	*(struct watch *)batch_append(&writer, RECORD_WATCH) =
		(struct watch){.link = link, .rate = rate};
	batch_flush(&writer);
	return writer.dropped == dropped;
}

static uint32_t receive_rate(struct bus_listener *listener)
{
	const struct batch *batch = bus_receive(listener, 0);
	struct watch watch = {.rate = NONE};

	if (batch)
		memcpy(&watch, batch->records, sizeof(watch));
	return watch.rate;
}

START_TEST(finds_a_receiver_that_starts_late_or_again)
{
	ck_assert(!send_watch(0, 1));

	struct bus_listener *listener = listen_as_prober();

	ck_assert_msg(listener, "%s", error.text);
	while (!send_watch(0, 2))
		clock_sleep_ns(NS_PER_MS);
	ck_assert_int_eq(poll(&(struct pollfd){bus_listener_fd(listener), POLLIN, 0}, 1, 0), 1);
	ck_assert_uint_eq(receive_rate(listener), 2);
	ck_assert_ptr_null(bus_receive(listener, 1));
	bus_listener_free(listener);

	listener = listen_as_prober();
	ck_assert(send_watch(0, 3));
	ck_assert_uint_eq(receive_rate(listener), 3);
	bus_listener_free(listener);
}

START_TEST(outlives_any_number_of_senders)
{
	struct bus_listener *listener = listen_as_prober();

	for (uint32_t i = 0; i < 3 * BUS_PEERS_MAX; i++) {
		ck_assert(send_watch(0, i));
		bus_sender_free(sender);
		ck_assert_uint_eq(receive_rate(listener), i);
		sender = bus_sender_new(state_dir, BUS_PROBER, &error);
		writer.sink = bus_sink(sender);
	}
	bus_listener_free(listener);
}

START_TEST(refuses_a_second_instance)
{
	struct bus_listener *listener = listen_as_prober();

	ck_assert_ptr_null(listen_as_prober());
	ck_assert_contains(error.text, "another is running");
	ck_assert(send_watch(0, 1));
	ck_assert_uint_eq(receive_rate(listener), 1);
	bus_listener_free(listener);
}

START_TEST(drops_instead_of_blocking)
{
	struct bus_listener *listener = listen_as_prober();
	uint32_t taken = 0;

	while (send_watch(0, taken))
		taken++;
	ck_assert_uint_gt(taken, 0);
	for (uint32_t i = 0; i < taken; i++)
		ck_assert_uint_eq(receive_rate(listener), i);
	ck_assert_uint_eq(receive_rate(listener), NONE);
	ck_assert(send_watch(0, 0));
	bus_listener_free(listener);
}

START_TEST(passes_only_checked_batches)
{
	struct bus_listener *listener = listen_as_prober();
	struct batch_header good = writer.batch.header;

	ck_assert(send_watch(topology->n_links, 1));
	writer.batch.header.fingerprint++;
	ck_assert(send_watch(0, 2));
	writer.batch.header.fingerprint = good.fingerprint;
	writer.batch.header.version++;
	ck_assert(send_watch(0, 3));
	writer.batch.header.version = good.version;
	writer.batch.header.plane = 1;
	ck_assert(send_watch(0, 4));
	writer.batch.header.plane = 0;
	ck_assert(send_watch(0, 5));
	ck_assert_uint_eq(receive_rate(listener), 5);
	bus_listener_free(listener);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, finds_a_receiver_that_starts_late_or_again);
	tcase_add_test(tests, outlives_any_number_of_senders);
	tcase_add_test(tests, refuses_a_second_instance);
	tcase_add_test(tests, drops_instead_of_blocking);
	tcase_add_test(tests, passes_only_checked_batches);
}
