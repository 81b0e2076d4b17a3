/* Numbers the GPUs of NCCL logs as the whole job's ranks, and joins each send to its receive. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/sources/nccl_log.h"
#include "localizer/jobs/job.h"

static int number_in(const json_t *object, const char *key)
{
	return (int)json_integer_value(json_object_get(object, key));
}

/* The first in the largest of its communicators. */
static json_t *widest_seat(const json_t *gpu)
{
	json_t *widest = NULL, *seat;
	size_t i;

	json_array_foreach(json_object_get(gpu, "seats"), i, seat) {
		if (number_in(seat, "size") > number_in(widest, "size"))
			widest = seat;
	}
	return widest;
}

/* Two processes on one GPU, or fewer GPUs than some communicator has, are not one whole run. */
static int check_whole(const struct nccl_log *log, struct error *error)
{
	json_t *seen = json_object(), *gpu;
	size_t largest = 0;
	const char *key;
	int status = 0;

	json_object_foreach(log->gpus, key, gpu) {
		char place[NCCL_KEY_SIZE];

		snprintf(place, sizeof(place), "%s on %s", source_string(gpu, "bus"),
		         source_string(gpu, "host"));
		if (*source_string(gpu, "bus") && json_object_get(seen, place))
			status = error_set(
				error, EINVAL,
				"two processes use GPU %s; give the logs of one run only", place);
		json_object_set_new(seen, place, json_true());
		largest = MAX_OF(largest, (size_t)number_in(widest_seat(gpu), "size"));
	}
	json_decref(seen);
	if (status || json_object_size(log->gpus) >= largest)
		return status;
	return error_set(
		error, EINVAL,
		"the logs show %zu of the job's %zu ranks; give those of all its hosts together",
		json_object_size(log->gpus), largest);
}

/* Returns false unless one communicator seats them all. */
static bool order_by_seats(const struct nccl_log *log, json_t **ranks)
{
	size_t count = json_object_size(log->gpus);
	const char *key;
	json_t *gpu;

	json_object_foreach(log->gpus, key, gpu) {
		const json_t *seat = widest_seat(gpu);

		if ((size_t)number_in(seat, "size") != count || ranks[number_in(seat, "rank")])
			return false;
		ranks[number_in(seat, "rank")] = gpu;
	}
	return true;
}

static int compare_places(const void *left, const void *right)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	int order = strverscmp(source_string(a, "host"), source_string(b, "host"));

	return order ? order : number_in(a, "gpu") - number_in(b, "gpu");
}

static void order_by_places(const struct nccl_log *log, json_t **ranks)
{
	size_t count = 0;
	const char *key;
	json_t *gpu;

	json_object_foreach(log->gpus, key, gpu) {
		ranks[count++] = gpu;
	}
	qsort(ranks, count, sizeof(json_t *), compare_places);
}

/* Not if they are the first in order, nor if each process saw only its own GPU, as number 0. */
static bool worth_listing(const json_t *indexes)
{
	bool seen[JOB_GPUS_PER_HOST_MAX] = {0}, unusual = false;

	for (size_t i = 0; i < json_array_size(indexes); i++) {
		size_t index = json_integer_value(json_array_get(indexes, i));

		if (index >= JOB_GPUS_PER_HOST_MAX || seen[index])
			return false;
		seen[index] = true;
		unusual |= index != i;
	}
	return unusual;
}

static void set_shares(json_t *job, json_t *indexes_by_host)
{
	size_t most = 0;
	const char *host;
	json_t *indexes;

	json_object_foreach(indexes_by_host, host, indexes) {
		json_array_append_new(source_member(job, "hosts", JSON_ARRAY), json_string(host));
		most = MAX_OF(most, json_array_size(indexes));
	}
	json_object_set_new(job, "gpus_per_host", json_integer((json_int_t)most));
	json_object_foreach(indexes_by_host, host, indexes) {
		size_t count = json_array_size(indexes);
		bool listed = worth_listing(indexes);

		if (listed || count != most)
			json_array_append_new(source_member(job, "per_host", JSON_ARRAY),
			                      json_pack("{s[s] so}", "hosts", host, "gpus",
			                                listed ? json_incref(indexes)
			                                       : json_integer((json_int_t)count)));
	}
}

static void set_ranks(json_t *job, json_t *const *ranks, size_t count)
{
	json_t *indexes = json_object(), *rank_hosts = json_array();

	for (size_t rank = 0; rank < count; rank++) {
		json_object_set_new(ranks[rank], "rank", json_integer((json_int_t)rank));
		json_array_append(
			source_member(indexes, source_string(ranks[rank], "host"), JSON_ARRAY),
			json_object_get(ranks[rank], "gpu"));
		json_array_append(rank_hosts, json_object_get(ranks[rank], "host"));
	}
	set_shares(job, indexes);
	source_set_distribution(job, rank_hosts);
	json_decref(indexes);
}

static json_t *claims_of(const struct nccl_log *log, const json_t *seat, int rank)
{
	char key[NCCL_KEY_SIZE];

	snprintf(key, sizeof(key), "%s %d", source_string(seat, "communicator"), rank);
	return json_object_get(log->seated, key);
}

static json_t *receive_of(const struct nccl_log *log, const json_t *gpu, const json_t *send)
{
	char key[NCCL_KEY_SIZE];

	snprintf(key, sizeof(key), "%s|%s", source_string(gpu, "key"),
	         source_string(send, "channel"));
	return json_object_get(log->receives, key);
}

static json_t *device_of(const struct nccl_log *log, const json_t *gpu, const json_t *line)
{
	return json_object_get(json_object_get(log->devices, source_string(gpu, "process")),
	                       source_string(line, "nic"));
}

/* The rank on the sender's host whose NIC carries the connection, if PXN moved it there. */
static json_t *relay_of(const struct nccl_log *log, const json_t *sender, const json_t *seat,
                        const json_t *send)
{
	json_t *claims = claims_of(log, seat, number_in(send, "via")), *gpu;
	const char *key;

	json_object_foreach(claims, key, gpu) {
		if (gpu != sender &&
		    json_equal(json_object_get(gpu, "host"), json_object_get(sender, "host")))
			return json_object_get(gpu, "rank");
	}
	return NULL;
}

/* Counts the GPUs in the receiver's seat that logged the other half, and leaves one in *found. */
static size_t find_receivers(const struct nccl_log *log, const json_t *seat, const json_t *send,
                             json_t **found)
{
	json_t *claims = claims_of(log, seat, number_in(send, "to")), *gpu;
	size_t count = 0;
	const char *key;

	json_object_foreach(claims, key, gpu) {
		if (receive_of(log, gpu, send)) {
			*found = gpu;
			count++;
		}
	}
	return count;
}

/* Takes it. Channels repeat a connection, so its text is its key. */
static void add_once(json_t *connections, json_t *connection)
{
	char *text = json_dumps(connection, JSON_COMPACT);

	json_object_set_new(connections, text, connection);
	free(text);
}

/* A line does not name its communicator, so each of the sender's is tried. False if in doubt. */
static bool join(const struct nccl_log *log, const json_t *send, json_t *connections)
{
	json_t *sender = json_object_get(log->gpus, source_string(send, "gpu")), *seat, *receiver;
	bool joined = false;
	size_t i;

	json_array_foreach(json_object_get(sender, "seats"), i, seat) {
		size_t count = number_in(seat, "rank") == number_in(send, "from")
		                       ? find_receivers(log, seat, send, &receiver)
		                       : 0;

		if (count > 1)
			return false;
		if (count == 0)
			continue;
		add_once(connections,
		         json_pack("{si si sO* sO* sO*}", "from", number_in(sender, "rank"), "to",
		                   number_in(receiver, "rank"), "via",
		                   relay_of(log, sender, seat, send), "from_device",
		                   device_of(log, sender, send), "to_device",
		                   device_of(log, receiver, receive_of(log, receiver, send))));
		joined = true;
	}
	return joined;
}

/* Part of a skeleton would clear links that the job does use, so it is all or nothing. */
static void set_connections(const struct nccl_log *log, struct findings *findings, json_t *job)
{
	json_t *connections = json_object(), *value;
	size_t unjoined = 0;
	const char *key;

	json_object_foreach(log->sends, key, value) {
		unjoined += !join(log, value, connections);
	}
	if (unjoined) {
		findings_note(findings,
		              "%zu of %zu sends have no one matching receive, so only the ranks' "
		              "places are used",
		              unjoined, json_object_size(log->sends));
		json_object_clear(connections);
	} else if (json_object_size(connections) == 0) {
		findings_note(
			findings,
			"the logs show no connection yet, so only the ranks' places are used");
	} else if (!json_object_get(findings->wishes->members, "devices")) {
		findings_note(
			findings,
			"a device that the topology does not name is taken to be its rank's own "
			"NIC; --devices says otherwise");
	}
	json_object_foreach(connections, key, value) {
		json_array_append(source_member(job, "connections", JSON_ARRAY), value);
	}
	json_decref(connections);
}

static int set_skeleton(const struct nccl_log *log, struct findings *findings, json_t *job)
{
	size_t count = json_object_size(log->gpus);

	if (check_whole(log, findings->error))
		return -EINVAL;

	json_t **ranks = calloc(count, sizeof(json_t *));

	if (!ranks)
		return error_set(findings->error, EINVAL, "out of memory");
	if (!order_by_seats(log, ranks)) {
		order_by_places(log, ranks);
		findings_note(
			findings,
			"no communicator spans the job, so ranks are numbered by host and GPU");
	}
	set_ranks(job, ranks, count);
	set_connections(log, findings, job);
	free(ranks);
	return 0;
}

int nccl_log_finish(struct nccl_log *log, struct findings *findings, const char *file_name)
{
	if (json_object_size(log->hosts) == 0)
		return error_set(findings->error, EINVAL,
		                 "%s: no line has the form \"host:pid:thread [gpu] NCCL INFO\"",
		                 file_name);

	json_t *job =
		json_pack("{si so* so*}", "version", 1, "name", source_name_of_file(file_name),
	                  "dscp", log->dscp < 0 ? NULL : json_integer(log->dscp));

	json_array_append_new(findings->jobs, job);
	if (json_object_size(log->gpus))
		return set_skeleton(log, findings, job);
	findings_note(findings,
	              "no rank finished starting, so only the hosts that logged are known");
	source_set_hosts(job, log->hosts);
	return 0;
}
