/* Sends made-up sFlow to a port on loopback at a steady rate, for tests/bench/sflow_socket.sh. */
#include <inttypes.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/socket.h>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/service/clock.h"
#include "tests/unit/traffic.h"

#define FLOWS 100000
#define AGENTS 64
#define HEADER_BYTES 128
#define PAYLOAD_BYTES 4096
#define SAMPLING_RATE 4096
#define SAMPLE_WORDS 16
#define SAMPLE_BYTES (4 * SAMPLE_WORDS + HEADER_BYTES)
#define SAMPLES 7
#define DATAGRAM_WORDS 7
#define DATAGRAM_BYTES (4 * DATAGRAM_WORDS + SAMPLES * SAMPLE_BYTES)
/* The kernel cuts one write into so many datagrams, or the sender would be the limit. */
#define BURST 32
#define BURSTS 1024

static uint8_t bursts[BURSTS][BURST][DATAGRAM_BYTES];

static uint8_t *put_words(uint8_t *at, const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store_be32(at + 4 * i, words[i]);
	return at + 4 * count;
}

/* A flow sample with one raw header. */
static void make_sample(uint8_t *at, uint32_t flow)
{
	struct frame frame =
		frame_roce((struct roce_fields){0x07, 1 + flow, flow, PAYLOAD_BYTES, 0});

	frame_push_ip(&frame, IPPROTO_UDP,
	              (struct ip_fields){HOST_A + flow / 256, (11 << 24) + flow % 256, .ttl = 63});
	frame_push_ethernet(&frame);

	/* clang-format off */
	const uint32_t words[SAMPLE_WORDS] = {
		1, SAMPLE_BYTES - 8, 0, 1, SAMPLING_RATE, 0, 0, 1, 2, 1,
		1, 16 + HEADER_BYTES, 1, frame.wire_bytes + 4, 4, HEADER_BYTES};
	/* clang-format on */

	memcpy(put_words(at, words, SAMPLE_WORDS), frame_bytes(&frame), frame.length);
}

/* Each flow belongs to one agent. */
static void make_datagram(uint8_t *at, uint32_t agent, struct random *random)
{
	const uint32_t words[DATAGRAM_WORDS] = {5, 1, 0xc6120001 + agent, 0, 0, 0, SAMPLES};

	at = put_words(at, words, DATAGRAM_WORDS);
	for (size_t i = 0; i < SAMPLES; i++)
		make_sample(at + i * SAMPLE_BYTES,
		            random_below(random, FLOWS / AGENTS) * AGENTS + agent);
}

static void number_datagram(uint8_t *at, uint32_t sequence, uint32_t uptime_ms)
{
	at = put_words(at + 16, (uint32_t[]){sequence, uptime_ms, SAMPLES}, 3);
	for (size_t i = 0; i < SAMPLES; i++)
		store_be32(at + i * SAMPLE_BYTES + 8, sequence * SAMPLES + i);
}

static int connect_loopback(uint16_t port)
{
	struct sockaddr_in to = {.sin_family = AF_INET,
	                         .sin_port = htons(port),
	                         .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int sender = socket(AF_INET, SOCK_DGRAM, 0);

	if (sender < 0 || connect(sender, (struct sockaddr *)&to, sizeof(to)) ||
	    setsockopt(sender, SOL_UDP, UDP_SEGMENT, &(int){DATAGRAM_BYTES}, sizeof(int)))
		return -1;
	return sender;
}

/* Prints the samples that it sent, and the samples a second that it achieved. */
int main(int argc, char **argv)
{
	uint64_t port, rate, duration_ms;
	struct random random = {1};

	if (argc != 4 || text_to_uint(argv[1], 1, UINT16_MAX, &port) ||
	    text_to_uint(argv[2], 10000, 100000000, &rate) ||
	    text_to_uint(argv[3], 100, 60000, &duration_ms)) {
		fprintf(stderr, "usage: sflow_sender PORT SAMPLES_PER_S MILLISECONDS\n");
		return 2;
	}
	for (unsigned i = 0; i < BURSTS * BURST; i++)
		make_datagram(bursts[i / BURST][i % BURST], i % AGENTS, &random);

	int sender = connect_loopback(port);
	uint64_t began_ns = clock_now_ns(), end_ns = began_ns + duration_ms * NS_PER_MS;
	uint64_t n_bursts = 0, now_ns;

	while ((now_ns = clock_now_ns()) < end_ns) {
		if (now_ns - began_ns < n_bursts * BURST * SAMPLES * NS_PER_S / rate)
			continue;
		for (unsigned i = 0; i < BURST; i++)
			number_datagram(bursts[n_bursts % BURSTS][i],
			                1 + (n_bursts * BURST + i) / AGENTS,
			                (now_ns - began_ns) / NS_PER_MS);
		if (send(sender, bursts[n_bursts++ % BURSTS], sizeof(bursts[0]), 0) < 0) {
			perror("sflow_sender");
			return 1;
		}
	}
	printf("%" PRIu64 " %" PRIu64 "\n", n_bursts * BURST * SAMPLES,
	       n_bursts * BURST * SAMPLES * 1000 / duration_ms);
	return 0;
}
