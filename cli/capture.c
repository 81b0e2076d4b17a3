#include "cli/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <stdio_ext.h>
#include <stdlib.h>

#include "cli/pcapng.h"
#include "common/base/units.h"

#define BUFFER_BYTES (256 << 10)
#define GZIP_FIRST_BYTE 0x1f
#define LINKTYPE_RAW 101 /* the one type of ours that files and libpcap number differently */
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
	FILE *file;
	pcap_t *pcap; /* which owns the file; or else */
	struct pcapng *pcapng;
	const struct link_layer *link_layer; /* of the last packet that had a known one */
	int link_type;                       /* of the last packet */
	uint64_t frames;
	char buffer[BUFFER_BYTES]; /* the file's */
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

static int start_pcap(struct capture *capture, struct error *error)
{
	char problem[PCAP_ERRBUF_SIZE];

	capture->pcap = pcap_fopen_offline_with_tstamp_precision(
		capture->file, PCAP_TSTAMP_PRECISION_NANO, problem);
	if (!capture->pcap)
		return error_set(error, EINVAL,
		                 "not a pcap or pcapng capture (%s); make one with tcpdump -w",
		                 problem);
	capture->link_type = pcap_datalink(capture->pcap);
	capture->link_layer = find_link_layer(capture->link_type);
	return capture->link_layer ? 0 : refuse_link_type(capture->link_type, error);
}

/* Small reads and stdio's lock would slow a large file. Standard input outlives our buffer. */
static FILE *open_file(struct capture *capture, const char *path)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");

	if (file && file != stdin)
		setvbuf(file, capture->buffer, _IOFBF, sizeof(capture->buffer));
	if (file)
		__fsetlocking(file, FSETLOCKING_BYCALLER);
	return file;
}

static int start(struct capture *capture, const char *path, struct error *error)
{
	FILE *file = capture->file = open_file(capture, path);
	int first = file ? getc(file) : EOF;

	if (!file || ferror(file))
		return error_set(error, EINVAL, "cannot read it: %s", strerror(errno));
	if (first == EOF)
		return error_set(error, EINVAL, "empty; expected a pcap or pcapng capture");
	if (first == GZIP_FIRST_BYTE)
		return error_set(error, EINVAL,
		                 "looks compressed; pipe it through zcat and give - as the file");
	ungetc(first, file);
	if (first != PCAPNG_FIRST_BYTE)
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
	if (capture->pcap)
		pcap_close(capture->pcap);
	else if (capture->file && capture->file != stdin)
		fclose(capture->file);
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

	struct ethernet ethernet = {.type = load_be16(header + layer->ether_type_at),
	                            .vlan = NO_VLAN};
	enum drop drop = packet_read_tags(cursor, &ethernet);

	packet->ether_type = ethernet.type;
	return drop;
}

static enum capture_result next_of_pcap(struct capture *capture, struct capture_packet *packet,
                                        struct error *error)
{
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int status = pcap_next_ex(capture->pcap, &header, &bytes);

	if (status == PCAP_ERROR_BREAK)
		return CAPTURE_END;
	if (status != 1) {
		error_format(error, "%s", pcap_geterr(capture->pcap));
		return feof(capture->file) ? CAPTURE_CUT_OFF : CAPTURE_DAMAGED;
	}
	/* At the precision that we asked for, tv_usec holds nanoseconds. */
	packet->unix_ns = (uint32_t)header->ts.tv_sec * NS_PER_S + (uint32_t)header->ts.tv_usec;
	packet->payload = cursor_over(bytes, header->caplen);
	packet->drop = read_link_layer(capture->link_layer, packet);
	return CAPTURE_PACKET;
}

static enum capture_result next_of_pcapng(struct capture *capture, struct capture_packet *packet,
                                          struct error *error)
{
	struct pcapng_packet read;
	enum capture_result result = pcapng_next(capture->pcapng, &read, error);

	if (result != CAPTURE_PACKET)
		return result;

	const struct link_layer *layer = find_link_layer(read.link_type);

	capture->link_type = read.link_type;
	capture->link_layer = layer ? layer : capture->link_layer;
	packet->unix_ns = read.unix_ns;
	packet->payload = read.bytes;
	packet->drop = layer ? read_link_layer(layer, packet) : DROP_NOT_IP;
	return CAPTURE_PACKET;
}

enum capture_result capture_next(struct capture *capture, struct capture_packet *packet,
                                 struct error *error)
{
	*packet = (struct capture_packet){.frame = capture->frames + 1};

	enum capture_result result = capture->pcap ? next_of_pcap(capture, packet, error)
	                                           : next_of_pcapng(capture, packet, error);

	if (result == CAPTURE_PACKET) {
		capture->frames++;
	} else if (result == CAPTURE_DAMAGED) {
		error_prefix(error, "%s: cannot read frame %" PRIu64, capture->name, packet->frame);
	} else if (capture->frames && !capture->link_layer) {
		refuse_link_type(capture->link_type, error);
		error_prefix(error, "%s", capture->name);
		return CAPTURE_DAMAGED;
	} else if (result == CAPTURE_CUT_OFF) {
		error_format(error,
		             "%s: cut off inside frame %" PRIu64 "; the frames before it were read",
		             capture->name, packet->frame);
	}
	return result;
}
