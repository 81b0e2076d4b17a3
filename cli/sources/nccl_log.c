#include "cli/sources/nccl_log.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/text.h"
#include "localizer/jobs/job.h"

#define MESSAGE_SIZE 2048
#define WORD_SIZE 64
#define TRAFFIC_CLASS_MAX 255

/* Who wrote a line: "host:pid:thread [device]". */
struct writer {
	char host[NAME_MAX_BYTES + 1];
	char process[NAME_MAX_BYTES + WORD_SIZE];
	char device[WORD_SIZE];
};

struct nccl_log *nccl_log_new(void)
{
	struct nccl_log *log = malloc(sizeof(*log));

	if (log)
		*log = (struct nccl_log){json_object(),
		                         json_object(),
		                         json_object(),
		                         json_object(),
		                         json_object(),
		                         json_object(),
		                         -1};
	return log;
}

void nccl_log_free(struct nccl_log *log)
{
	if (!log)
		return;
	json_decref(log->hosts);
	json_decref(log->gpus);
	json_decref(log->seated);
	json_decref(log->devices);
	json_decref(log->sends);
	json_decref(log->receives);
	free(log);
}

static const char *back_over(const char *start, const char *at, const char *marks, int (*is)(int))
{
	while (at > start && (is((unsigned char)at[-1]) || strchr(marks, at[-1])))
		at--;
	return at;
}

/* Reads backward from the mark, because launchers put their own labels in front. */
static bool read_writer(const char *start, const char *mark, struct writer *writer)
{
	const char *numbers = back_over(start, mark, " [-]", isdigit);
	char text[NCCL_KEY_SIZE], pid[16];

	if (numbers == start || numbers[-1] != ':')
		return false;
	numbers = back_over(start, numbers - 1, "", isdigit);
	if (numbers == start || numbers[-1] != ':')
		return false;

	const char *host = back_over(start, numbers - 1, "._-", isalnum);

	snprintf(text, sizeof(text), "%.*s", (int)MIN_OF(mark - host, NCCL_KEY_SIZE), host);
	if (sscanf(text, "%127[^:]:%15[0-9]:%*[0-9] [%15[0-9-]", writer->host, pid,
	           writer->device) != 3)
		return false;
	snprintf(writer->process, sizeof(writer->process), "%s %s", writer->host, pid);
	return true;
}

/* The word after a label, or "". */
static const char *word_after(const char *message, const char *label, char word[WORD_SIZE])
{
	const char *at = strstr(message, label);

	if (!at || sscanf(at + strlen(label), "%63[0-9A-Za-z-]", word) != 1)
		word[0] = '\0';
	return word;
}

/* A small number, or -1. */
static int number_of(const char *word)
{
	uint64_t number;

	return text_to_uint(word, 0, JOB_RANKS_MAX, &number) ? -1 : (int)number;
}

static int number_after(const char *message, const char *label)
{
	char word[WORD_SIZE];

	return number_of(word_after(message, label, word));
}

/* Old versions print no commId, and then only a communicator's size tells it from others. */
static void name_communicator(const char *message, char name[NCCL_KEY_SIZE / 2])
{
	static const char *const labels[] = {" nranks ", " commId ", " splitCount ", " color "};
	char word[WORD_SIZE];

	name[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		text_append(name, NCCL_KEY_SIZE / 2, "%s/", word_after(message, labels[i], word));
}

static void take_init(struct nccl_log *log, const struct writer *writer, const char *message)
{
	int rank = number_after(message, " rank "), size = number_after(message, " nranks ");
	int device = number_after(message, " cudaDev "), index = number_after(message, " nvmlDev ");
	char key[NCCL_KEY_SIZE], seat[NCCL_KEY_SIZE], communicator[NCCL_KEY_SIZE / 2],
		bus[WORD_SIZE];

	if (rank < 0 || rank >= size || device < 0)
		return;
	snprintf(key, sizeof(key), "%s %d", writer->process, device);
	if (!json_object_get(log->gpus, key))
		json_object_set_new(log->gpus, key,
		                    json_pack("{ss ss ss ss si s[]}", "key", key, "process",
		                              writer->process, "host", writer->host, "bus",
		                              word_after(message, " busId ", bus), "gpu",
		                              index < 0 ? device : index, "seats"));
	name_communicator(message, communicator);
	snprintf(seat, sizeof(seat), "%s %d", communicator, rank);

	json_t *gpu = json_object_get(log->gpus, key);
	json_t *claims = source_member(log->seated, seat, JSON_OBJECT);

	if (json_object_get(claims, key))
		return;
	json_object_set(claims, key, gpu);
	json_array_append_new(
		json_object_get(gpu, "seats"),
		json_pack("{ss si si}", "communicator", communicator, "rank", rank, "size", size));
}

/* "NET/IB : Using [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE ; OOB eth0:10.0.0.1<0>" */
static void take_devices(struct nccl_log *log, const struct writer *writer, const char *list)
{
	json_t *devices = json_object();
	char number[16], name[WORD_SIZE];

	for (const char *at = list; (at = strchr(at, '[')); at++)
		if (sscanf(at, "[%15[0-9]]%63[0-9A-Za-z_.+-]", number, name) == 2)
			json_object_set_new(devices, number, json_string(name));
	json_object_set_new(log->devices, writer->process, devices);
}

/* "Channel 00/0 : 7[7] -> 8[0] [send] via NET/IB/0(0)/GDRDMA"; old versions say "Ring 00". */
static void take_channel(struct nccl_log *log, const struct writer *writer, const char *message)
{
	char number[16], from[16], from_id[16], to[16], to_id[16], way[16], nic[16], via[16] = "";
	char gpu[NCCL_KEY_SIZE / 2], channel[NCCL_KEY_SIZE / 4], key[NCCL_KEY_SIZE];

	if (sscanf(message,
	           "%*s %15[0-9/] : %15[0-9][%15[0-9a-f]] -> %15[0-9][%15[0-9a-f]] [%15[a-z]] via "
	           "NET/%*[^/]/%15[0-9](%15[0-9]",
	           number, from, from_id, to, to_id, way, nic, via) < 7)
		return;
	snprintf(gpu, sizeof(gpu), "%s %s", writer->process, writer->device);
	snprintf(channel, sizeof(channel), "%s %s %s %s %s", number, from, from_id, to, to_id);
	snprintf(key, sizeof(key), "%s|%s", gpu, channel);
	json_object_set_new(strcmp(way, "send") == 0 ? log->sends : log->receives, key,
	                    json_pack("{ss ss si si ss si}", "gpu", gpu, "channel", channel, "from",
	                              number_of(from), "to", number_of(to), "nic", nic, "via",
	                              number_of(via)));
}

static void take_message(struct nccl_log *log, const struct writer *writer, const char *message)
{
	const char *list = strstr(message, " : Using [");
	int traffic_class = number_after(message, "NCCL_IB_TC set by environment to ");

	json_object_set_new(log->hosts, writer->host, json_integer(0));
	if (strstr(message, " via NET/"))
		take_channel(log, writer, message);
	else if (strstr(message, " - Init "))
		take_init(log, writer, message);
	else if (list && strncmp(message, "NET/", strlen("NET/")) == 0)
		take_devices(log, writer, list);
	else if (traffic_class >= 0 && traffic_class <= TRAFFIC_CLASS_MAX)
		log->dscp = traffic_class >> 2;
}

/* Processes that share a file may write two messages on one line. */
static void take_line(struct nccl_log *log, const char *line)
{
	const char *next;

	for (const char *mark = strstr(line, NCCL_MARK); mark; mark = next) {
		const char *start = mark + strlen(NCCL_MARK);
		char message[MESSAGE_SIZE];
		struct writer writer;

		next = strstr(start, NCCL_MARK);
		snprintf(message, sizeof(message), "%.*s",
		         next ? (int)MIN_OF(next - start, MESSAGE_SIZE) : MESSAGE_SIZE, start);
		if (read_writer(line, mark, &writer))
			take_message(log, &writer, message);
	}
}

void nccl_log_add(struct nccl_log *log, char *text)
{
	while (text)
		take_line(log, strsep(&text, "\n"));
}
