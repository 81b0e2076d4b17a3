#include "cli/capture.h"

#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <stdlib.h>

#include "common/base/units.h"

#define GZIP_FIRST_BYTE 0x1f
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
	pcap_t *pcap;
	const struct link_layer *link_layer;
	uint64_t frames;
};

/* Takes the file, also on failure. */
static pcap_t *open_pcap(FILE *file, struct error *error)
{
	char problem[PCAP_ERRBUF_SIZE];
	int first = getc(file);
	pcap_t *pcap = NULL;

	if (ferror(file)) {
		error_format(error, "cannot read it: %s", strerror(errno));
	} else if (first == EOF) {
		error_format(error, "empty; expected a pcap or pcapng capture");
	} else if (first == GZIP_FIRST_BYTE) {
		error_format(error,
		             "looks compressed; pipe it through zcat and give - as the file");
	} else {
		ungetc(first, file);
		pcap = pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO,
		                                                problem);
		if (!pcap)
			error_format(error,
			             "not a pcap or pcapng capture (%s); make one with tcpdump -w",
			             problem);
	}
	if (!pcap && file != stdin)
		fclose(file);
	return pcap;
}

static int find_link_layer(struct capture *capture, struct error *error)
{
	int type = pcap_datalink(capture->pcap);

	for (size_t i = 0; i < ARRAY_SIZE(link_layers); i++) {
		if (link_layers[i].type == type) {
			capture->link_layer = &link_layers[i];
			return 0;
		}
	}
	return error_set(error, ENOTSUP,
	                 "its link type is %s; capture Ethernet, Linux cooked, loopback or raw IP",
	                 pcap_datalink_val_to_description_or_dlt(type));
}

static int start(struct capture *capture, const char *path, struct error *error)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");

	if (!file)
		return error_set(error, EINVAL, "cannot read it: %s", strerror(errno));
	capture->pcap = open_pcap(file, error);
	return capture->pcap ? find_link_layer(capture, error) : -EINVAL;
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
	if (capture && capture->pcap)
		pcap_close(capture->pcap);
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

static enum capture_result explain_failure(const struct capture *capture, struct error *error)
{
	if (feof(pcap_file(capture->pcap))) {
		error_format(error,
		             "%s: cut off inside frame %" PRIu64 "; the frames before it were read",
		             capture->name, capture->frames + 1);
		return CAPTURE_CUT_OFF;
	}
	error_format(error, "%s: cannot read frame %" PRIu64 ": %s", capture->name,
	             capture->frames + 1, pcap_geterr(capture->pcap));
	return CAPTURE_DAMAGED;
}

enum capture_result capture_next(struct capture *capture, struct capture_packet *packet,
                                 struct error *error)
{
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int status = pcap_next_ex(capture->pcap, &header, &bytes);

	if (status == PCAP_ERROR_BREAK)
		return CAPTURE_END;
	if (status != 1)
		return explain_failure(capture, error);
	/* At the precision that we asked for, tv_usec holds nanoseconds. */
	*packet = (struct capture_packet){.frame = ++capture->frames,
	                                  .unix_ns = (uint32_t)header->ts.tv_sec * NS_PER_S +
	                                             (uint32_t)header->ts.tv_usec,
	                                  .payload = cursor_over(bytes, header->caplen)};
	packet->drop = read_link_layer(capture->link_layer, packet);
	return CAPTURE_PACKET;
}
