#include "cli/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/pcap_classic.h"
#include "cli/pcapng.h"
#include "common/base/units.h"

#define LINKTYPE_RAW 101 /* the one type of ours that files and libpcap number differently */
#define PACKER_MAGIC_BYTES 3
#define ONLY_IP UINT8_MAX

struct link_layer {
	int type;
	uint8_t header_bytes;
	uint8_t ether_type_at; /* or ONLY_IP */
};

static const struct link_layer link_layers[] = {
	{DLT_EN10MB, ETHERNET_BYTES, 2 * MAC_BYTES},
	{DLT_LINUX_SLL, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol)},
	{DLT_LINUX_SLL2, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol)},
	{DLT_RAW, 0, ONLY_IP},
	{DLT_IPV4, 0, ONLY_IP},
	{DLT_IPV6, 0, ONLY_IP},
	{DLT_NULL, 4, ONLY_IP},
	{DLT_LOOP, 4, ONLY_IP},
};

struct capture {
	const char *name;
	struct capture_file file;
	struct pcapng *pcapng; /* or else */
	struct pcap_classic pcap;
	const struct link_layer *link_layer; /* of the last packet that had a known one */
	int link_type;                       /* of the last packet */
	uint64_t frames;
};

static const struct link_layer *find_link_layer(int type)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_layers); i++)
		if (link_layers[i].type == (type == LINKTYPE_RAW ? DLT_RAW : type))
			return &link_layers[i];
	return NULL;
}

static int refuse_link_type(int type, struct error *error)
{
	return error_set(error, ENOTSUP,
	                 "its link type is %s; capture Ethernet, Linux cooked, loopback or raw IP",
	                 pcap_datalink_val_to_description_or_dlt(type));
}

/* The program that unpacks a file which starts so, or NULL. */
static const char *unpacker_of(const uint8_t *start)
{
	static const struct {
		const char *magic, *program;
	} packers[] = {{"\x28\xb5\x2f", "zstdcat"},
	               {"\xfd\x37\x7a", "xzcat"},
	               {"BZh", "bzcat"},
	               {"\x04\x22\x4d", "lz4cat"},
	               {"PK\x03", "funzip"}};

	for (size_t i = 0; start && i < ARRAY_SIZE(packers); i++)
		if (memcmp(start, packers[i].magic, PACKER_MAGIC_BYTES) == 0)
			return packers[i].program;
	return NULL;
}

static int start_pcap(struct capture *capture, struct error *error)
{
	const char *unpacker = unpacker_of(capture_file_peek(&capture->file, PACKER_MAGIC_BYTES));

	if (unpacker)
		return error_set(error, EINVAL,
		                 "looks compressed; pipe it through %s and give - as the file",
		                 unpacker);
	if (!pcap_classic_start(&capture->pcap, &capture->file))
		return error_set(error, EINVAL,
		                 "not a pcap or pcapng capture (no whole file header); make one "
		                 "with tcpdump -w");
	capture->link_type = capture->pcap.link_type;
	capture->link_layer = find_link_layer(capture->link_type);
	return capture->link_layer ? 0 : refuse_link_type(capture->link_type, error);
}

static int start(struct capture *capture, const char *path, struct error *error)
{
	struct capture_file *file = &capture->file;

	file->fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		return error_set(error, EINVAL, "cannot read it: %s", strerror(errno));
	capture_file_init(file, file->fd);

	const uint8_t *first = capture_file_peek(file, 1);

	if (!first && file->problem)
		return error_set(error, EINVAL, "cannot read it: %s", file->problem);
	if (!first)
		return error_set(error, EINVAL, "empty; expected a pcap or pcapng capture");
	if (*first != PCAPNG_FIRST_BYTE)
		return start_pcap(capture, error);
	capture->pcapng = pcapng_open(file, error);
	return capture->pcapng ? 0 : -EINVAL;
}

struct capture *capture_open(const char *path, struct error *error)
{
	struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture) {
		error_format(error, "out of memory");
		return NULL;
	}
	capture->name = strcmp(path, "-") == 0 ? "standard input" : path;
	if (start(capture, path, error) == 0)
		return capture;
	error_prefix(error, "%s", capture->name);
	capture_close(capture);
	return NULL;
}

void capture_close(struct capture *capture)
{
	if (!capture)
		return;
	if (capture->file.fd > STDIN_FILENO)
		close(capture->file.fd);
	capture_file_fini(&capture->file);
	pcapng_close(capture->pcapng);
	free(capture);
}

static enum drop read_link_layer(const struct link_layer *layer, struct capture_packet *packet)
{
	struct cursor *cursor = &packet->payload;
	const uint8_t *header = cursor_take(cursor, layer->header_bytes);

	if (!header)
		return DROP_ETHERNET_TRUNCATED;
	if (layer->ether_type_at == ONLY_IP) {
		packet->ether_type =
			cursor->left && cursor->at[0] >> 4 == 6 ? ETHER_IPV6 : ETHER_IPV4;
		return DROP_NONE;
	}

	packet->ether_type = load_be16(header + layer->ether_type_at);
	if (packet->ether_type == ETHER_IPV4)
		return DROP_NONE;

	struct ethernet ethernet = {.type = packet->ether_type, .vlan = NO_VLAN};
	enum drop drop = packet_read_tags(cursor, &ethernet);

	packet->ether_type = ethernet.type;
	return drop;
}

/* Adds the file's name and the frame's number to the message. */
static enum capture_result explain_end(const struct capture *capture, enum capture_result result,
                                       struct error *error)
{
	uint64_t frame = capture->frames + 1;

	if (result == CAPTURE_DAMAGED) {
		error_prefix(error, "%s: cannot read frame %" PRIu64, capture->name, frame);
	} else if (capture->frames && !capture->link_layer) {
		refuse_link_type(capture->link_type, error);
		error_prefix(error, "%s", capture->name);
		return CAPTURE_DAMAGED;
	} else if (result == CAPTURE_CUT_OFF) {
		error_format(error,
		             "%s: cut off inside frame %" PRIu64 "; the frames before it were read",
		             capture->name, frame);
	}
	return result;
}

enum capture_result capture_next(struct capture *capture, struct capture_packet *packet,
                                 struct error *error)
{
	struct capture_frame frame;
	enum capture_result result =
		capture->pcapng ? pcapng_next(capture->pcapng, &frame, error)
				: pcap_classic_next(&capture->pcap, &capture->file, &frame, error);

	if (result != CAPTURE_PACKET)
		return explain_end(capture, result, error);

	const struct link_layer *layer = find_link_layer(frame.link_type);

	capture->link_type = frame.link_type;
	capture->link_layer = layer ? layer : capture->link_layer;
	packet->frame = ++capture->frames;
	packet->unix_ns = frame.unix_ns;
	packet->ether_type = 0;
	cursor_start(&packet->payload, frame.bytes.at, frame.bytes.left);
	packet->drop = layer ? read_link_layer(layer, packet) : DROP_NOT_IP;
	return CAPTURE_PACKET;
}
