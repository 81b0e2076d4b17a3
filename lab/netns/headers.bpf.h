/* IP headers of either version, for the switches' programs. */
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define COPY_TTL 64
#define PLAN_PREFIX 0x20010db8

struct header {
	__u32 source, destination; /* as in the plan, or 0 */
	__u32 own_bytes, total_bytes;
	__u8 protocol, dscp;
	bool tunnel; /* another header of its version follows */
};

/* These two agree with lab/ipv6.h. */
static __always_inline __u32 to_plan(const struct in6_addr *address)
{
	const __be32 *words = address->in6_u.u6_addr32;
	__u32 subnet = bpf_ntohl(words[1]), host = bpf_ntohl(words[3]);

	if (words[0] != bpf_htonl(PLAN_PREFIX) || words[2] || subnet & 0xff00 || host > 0xff)
		return 0;
	return (subnet & 0xffff0000) | (subnet & 0xff) << 8 | host;
}

static __always_inline void from_plan(struct in6_addr *address, __u32 plan)
{
	__be32 *words = address->in6_u.u6_addr32;

	words[0] = bpf_htonl(PLAN_PREFIX);
	words[1] = bpf_htonl((plan & 0xffff0000) | (plan >> 8 & 0xff));
	words[2] = 0;
	words[3] = bpf_htonl(plan & 0xff);
}

static __always_inline bool is_ipv6(const struct __sk_buff *skb)
{
	return skb->protocol == bpf_htons(ETH_P_IPV6);
}

static __always_inline bool load_ipv4(struct __sk_buff *skb, __u32 offset, struct header *header)
{
	struct iphdr ip;

	if (skb->protocol != bpf_htons(ETH_P_IP) ||
	    bpf_skb_load_bytes(skb, offset, &ip, sizeof(ip)))
		return false;
	*header = (struct header){.source = bpf_ntohl(ip.saddr),
	                          .destination = bpf_ntohl(ip.daddr),
	                          .own_bytes = ip.ihl * 4,
	                          .total_bytes = bpf_ntohs(ip.tot_len),
	                          .protocol = ip.protocol,
	                          .dscp = ip.tos >> 2,
	                          .tunnel = ip.protocol == IPPROTO_IPIP};
	return true;
}

/* Neighbour discovery is no more an IP packet here than ARP is. */
static __always_inline bool load_ipv6(struct __sk_buff *skb, __u32 offset, struct header *header)
{
	struct ipv6hdr ip;

	if (bpf_skb_load_bytes(skb, offset, &ip, sizeof(ip)) ||
	    (ip.nexthdr == IPPROTO_ICMPV6 && ip.hop_limit == 255))
		return false;
	*header = (struct header){.source = to_plan(&ip.saddr),
	                          .destination = to_plan(&ip.daddr),
	                          .own_bytes = sizeof(ip),
	                          .total_bytes = sizeof(ip) + bpf_ntohs(ip.payload_len),
	                          .protocol = ip.nexthdr,
	                          .dscp = ip.priority << 2 | ip.flow_lbl[0] >> 6,
	                          .tunnel = ip.nexthdr == IPPROTO_IPV6};
	return true;
}

int load_ip(struct __sk_buff *skb, __u32 offset, struct header *header);

/* Not static, so that the verifier checks it once. */
__noinline int load_ip(struct __sk_buff *skb, __u32 offset, struct header *header)
{
	if (!header)
		return false;
	return is_ipv6(skb) ? load_ipv6(skb, offset, header) : load_ipv4(skb, offset, header);
}

/* Takes one from the TTL or hop limit. Returns false if it has run out. */
static __always_inline bool age(struct __sk_buff *skb)
{
	__u32 at = ETH_HLEN + (is_ipv6(skb) ? __builtin_offsetof(struct ipv6hdr, hop_limit)
	                                    : __builtin_offsetof(struct iphdr, ttl));
	__u8 ttl;

	if (bpf_skb_load_bytes(skb, at, &ttl, 1) || ttl <= 1)
		return false;
	if (!is_ipv6(skb))
		bpf_l3_csum_replace(skb, ETH_HLEN + __builtin_offsetof(struct iphdr, check),
		                    bpf_htons(ttl << 8), bpf_htons((ttl - 1) << 8), sizeof(__be16));
	ttl--;
	return bpf_skb_store_bytes(skb, at, &ttl, 1, 0) == 0;
}

/* These two write the outer header of a mirror copy, which fills the rest of the frame. */
static __always_inline long store_ipv4(struct __sk_buff *skb, __u32 source, __u32 destination)
{
	struct iphdr ip = {.version = 4,
	                   .ihl = sizeof(ip) / 4,
	                   .tot_len = bpf_htons(skb->len - ETH_HLEN),
	                   .frag_off = bpf_htons(0x4000),
	                   .ttl = COPY_TTL,
	                   .protocol = IPPROTO_GRE,
	                   .saddr = bpf_htonl(source),
	                   .daddr = bpf_htonl(destination)};
	__u32 sum = bpf_csum_diff(NULL, 0, (__be32 *)&ip, sizeof(ip), 0);

	sum = (sum & 0xffff) + (sum >> 16);
	ip.check = ~(sum + (sum >> 16));
	return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0);
}

static __always_inline long store_ipv6(struct __sk_buff *skb, __u32 source, __u32 destination)
{
	struct ipv6hdr ip = {.version = 6,
	                     .payload_len = bpf_htons(skb->len - ETH_HLEN - sizeof(ip)),
	                     .nexthdr = IPPROTO_GRE,
	                     .hop_limit = COPY_TTL};

	from_plan(&ip.saddr, source);
	from_plan(&ip.daddr, destination);
	return bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0);
}
