/*
 * What a switch does beyond routing: mirroring, IP-in-IP decapsulation, and faults.
 *
 * Only switches run these programs, because a packet socket on a host would bypass them. So a
 * link's faults strike as a packet leaves a switch, or, coming from a host, as it arrives.
 */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "lab/netns/headers.bpf.h"
#include "lab/netns/tables.h"

#define TUNNELS_MAX 2
#define PATTERN_BYTES 6
#define FIRST_SESSION 1
#define MARK_SESSION_SHIFT 16
#define GRE_WORDS_MAX 7
#define GRE_HAS_SEQUENCE 0x10000000
#define ERSPAN_TRUNCATED 0x400
#define HELD_RING_BYTES (4 << 20)

#define TABLE(name, kind, entry, size)             \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_##kind); \
		__uint(max_entries, size);         \
		__type(key, __u32);                \
		__type(value, entry);              \
	} name SEC(".maps")

TABLE(ports, ARRAY, struct port_entry, LAB_LINKS_MAX);
TABLE(switches, ARRAY, struct switch_entry, LAB_NODES_MAX);
TABLE(faults, ARRAY, struct fault_entry, LAB_FAULTS_MAX);
TABLE(scratch, PERCPU_ARRAY, struct held_frame, 1);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, HELD_RING_BYTES);
} held SEC(".maps");

/* The programs, which datapath.c attaches by name. */
int port_ingress(struct __sk_buff *skb);
int port_egress(struct __sk_buff *skb);
int wrap_clone(struct __sk_buff *skb);

/* The port at which a program runs. */
struct place {
	__u32 link; /* that leaves it */
	const struct port_entry *port;
	struct switch_entry *owner;
};

/* Where a packet is on its way over a link. */
enum stage {
	STAGE_MIRROR, /* a copy, just made by the switch `from` */
	STAGE_CABLE,
	STAGE_ROUTING, /* at the far end */
};

struct crossing {
	enum stage stage;
	__u32 link, reverse, from, to;
	__u32 delay_us; /* the sum of the faults so far */
	__u32 detour;   /* the link that leads where this one now does */
};

/* What faults select on. */
struct traits {
	__u32 ip_bytes;
	__u32 flow_hash;
	__u32 payload_bytes;
	__s32 dscp, pattern;
};

static __always_inline bool find_place(__u32 ifindex, struct place *place)
{
	__u32 link = ifindex - IFINDEX_FIRST_LINK;

	place->link = link;
	place->port = bpf_map_lookup_elem(&ports, &link);
	if (!place->port)
		return false;
	place->owner = bpf_map_lookup_elem(&switches, &place->port->from);
	return place->owner;
}

static __always_inline __u32 mix(__u32 hash, __u32 value)
{
	hash = (hash ^ value) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

/* Judged by the last bytes, so that the copy of a probe has the probe's pattern. */
static __always_inline __s32 read_pattern(struct __sk_buff *skb, const struct traits *traits)
{
	__u8 tail[PATTERN_BYTES];

	if (traits->payload_bytes < sizeof(tail) ||
	    bpf_skb_load_bytes(skb, ETH_HLEN + traits->ip_bytes - sizeof(tail), tail, sizeof(tail)))
		return MATCH_ANY;
	for (unsigned i = 1; i < sizeof(tail); i++)
		if (tail[i] != tail[0])
			return MATCH_ANY;
	return tail[0];
}

/* The flow and the payload are those inside any IP-in-IP headers. */
static __always_inline void read_traits(struct __sk_buff *skb, struct traits *traits)
{
	__u32 offset = ETH_HLEN, port_pair = 0;
	__u8 tcp_words = 0;
	struct header ip = {0};

	*traits = (struct traits){.dscp = MATCH_ANY, .pattern = MATCH_ANY};
	if (!load_ip(skb, offset, &ip))
		return;
	traits->ip_bytes = ip.total_bytes;
	traits->dscp = ip.dscp;
	for (int i = 0; i < TUNNELS_MAX && ip.tunnel; i++) {
		offset += ip.own_bytes;
		if (!load_ip(skb, offset, &ip))
			return;
	}
	offset += ip.own_bytes;
	if (ip.protocol == IPPROTO_TCP || ip.protocol == IPPROTO_UDP) {
		bpf_skb_load_bytes(skb, offset, &port_pair, sizeof(port_pair));
		bpf_skb_load_bytes(skb, offset + 12, &tcp_words, sizeof(tcp_words));
		offset += ip.protocol == IPPROTO_TCP ? (tcp_words >> 4) * 4 : 8;
	} else {
		offset = ETH_HLEN + traits->ip_bytes - PATTERN_BYTES;
	}
	if (offset < ETH_HLEN + traits->ip_bytes)
		traits->payload_bytes = ETH_HLEN + traits->ip_bytes - offset;
	traits->flow_hash =
		mix(mix(mix(mix(0, bpf_htonl(ip.source)), bpf_htonl(ip.destination)), port_pair),
	            ip.protocol);
	traits->pattern = read_pattern(skb, traits);
}

static __always_inline enum stage stage_of(enum fault_effect effect)
{
	if (effect == EFFECT_DROP_COPIES || effect == EFFECT_TRUNCATE || effect == EFFECT_CLOCK)
		return STAGE_MIRROR;
	return effect == EFFECT_LOOP ? STAGE_ROUTING : STAGE_CABLE;
}

static __always_inline bool in_scope(const struct __sk_buff *skb, const struct fault_entry *fault,
                                     const struct crossing *crossing)
{
	switch (fault->scope) {
	case SCOPE_LINK:
		return fault->target == crossing->link;
	case SCOPE_CABLE:
		return fault->target == crossing->link || fault->target == crossing->reverse;
	case SCOPE_NODE:
		return fault->target == crossing->from || fault->target == crossing->to;
	default:
		return fault->target == crossing->from && skb->ingress_ifindex != IFINDEX_COPIES;
	}
}

static __always_inline bool is_resting(const struct fault_entry *fault)
{
	return fault->flap_ms &&
	       (bpf_ktime_get_ns() - fault->began_ns) / (fault->flap_ms * 1000000ULL) % 2;
}

static __always_inline bool selects(const struct fault_entry *fault, const struct traits *traits)
{
	return (!fault->larger_than || traits->ip_bytes > fault->larger_than) &&
	       (fault->dscp == MATCH_ANY || fault->dscp == traits->dscp) &&
	       (fault->pattern == MATCH_ANY || fault->pattern == traits->pattern) &&
	       traits->flow_hash % SHARE_ALL < fault->flows_share &&
	       bpf_get_prandom_u32() % SHARE_ALL < fault->share;
}

static __always_inline int flip_bit(struct __sk_buff *skb, const struct traits *traits)
{
	__u32 random = bpf_get_prandom_u32();
	__u8 byte;

	if (!traits->payload_bytes)
		return TC_ACT_OK;

	__u32 offset = ETH_HLEN + traits->ip_bytes - 1 - (random >> 3) % traits->payload_bytes;

	if (bpf_skb_load_bytes(skb, offset, &byte, 1) == 0) {
		byte ^= 1 << (random & 7);
		bpf_skb_store_bytes(skb, offset, &byte, 1, BPF_F_RECOMPUTE_CSUM);
	}
	return TC_ACT_OK;
}

/* The class lies in the first two bytes of either version's header. */
static __always_inline int remark(struct __sk_buff *skb, __u32 dscp)
{
	__be16 before, after;

	if (bpf_skb_load_bytes(skb, ETH_HLEN, &before, sizeof(before)))
		return TC_ACT_OK;
	if (skb->protocol == bpf_htons(ETH_P_IP)) {
		after = bpf_htons((bpf_ntohs(before) & ~0x00fc) | dscp << 2);
		bpf_l3_csum_replace(skb, ETH_HLEN + __builtin_offsetof(struct iphdr, check), before,
		                    after, sizeof(after));
	} else if (skb->protocol == bpf_htons(ETH_P_IPV6)) {
		after = bpf_htons((bpf_ntohs(before) & ~0x0fc0) | dscp << 6);
	} else {
		return TC_ACT_OK;
	}
	bpf_skb_store_bytes(skb, ETH_HLEN, &after, sizeof(after), 0);
	return TC_ACT_OK;
}

/* Routes the packet back to the switch that it came from, which will send it here again. */
static __always_inline int send_back(struct __sk_buff *skb)
{
	__u8 macs[2 * ETH_ALEN];
	struct header ip = {0};

	if (!load_ip(skb, ETH_HLEN, &ip) || bpf_skb_load_bytes(skb, 0, macs, sizeof(macs)))
		return TC_ACT_OK;
	if (!age(skb))
		return TC_ACT_SHOT;
	bpf_skb_store_bytes(skb, 0, macs + ETH_ALEN, ETH_ALEN, 0);
	bpf_skb_store_bytes(skb, ETH_ALEN, macs, ETH_ALEN, 0);
	return bpf_redirect(skb->ifindex, 0);
}

/* A packet for one cable of a swap is sent over the other, to the address of that one's far end. */
static __always_inline int divert(struct __sk_buff *skb, const struct fault_entry *fault,
                                  struct crossing *crossing)
{
	bool on_first = fault->target == crossing->link || fault->target == crossing->reverse;
	bool forward = fault->target == crossing->link || fault->other == crossing->link;
	__u32 partner = on_first ? fault->other : fault->target;
	const struct port_entry *port = bpf_map_lookup_elem(&ports, &partner);

	if (!port || !(on_first || forward || fault->other == crossing->reverse))
		return TC_ACT_OK;

	__be16 mac_end = bpf_htons(IFINDEX_FIRST_LINK + (forward ? port->reverse : partner));

	crossing->detour = forward ? partner : port->reverse;
	bpf_skb_store_bytes(skb, ETH_ALEN - sizeof(mac_end), &mac_end, sizeof(mac_end), 0);
	return TC_ACT_OK;
}

int apply_fault(struct __sk_buff *skb, __u32 slot, struct crossing *crossing);

/* Not static, so that the verifier checks it once and not for every slot. */
__noinline int apply_fault(struct __sk_buff *skb, __u32 slot, struct crossing *crossing)
{
	const struct fault_entry *fault = bpf_map_lookup_elem(&faults, &slot);
	struct traits traits;

	if (!crossing || !fault || fault->effect == EFFECT_NONE ||
	    stage_of(fault->effect) != crossing->stage)
		return TC_ACT_OK;
	if (fault->effect == EFFECT_SWAP)
		return divert(skb, fault, crossing);
	if (!in_scope(skb, fault, crossing) || is_resting(fault))
		return TC_ACT_OK;
	read_traits(skb, &traits);
	if (!selects(fault, &traits))
		return TC_ACT_OK;
	switch (fault->effect) {
	case EFFECT_CORRUPT:
		return flip_bit(skb, &traits);
	case EFFECT_REMARK:
		return remark(skb, fault->amount);
	case EFFECT_TRUNCATE:
	case EFFECT_CLOCK:
	case EFFECT_CONGEST:
		return TC_ACT_OK; /* as the copy was made, or in the port's queue */
	case EFFECT_LOOP:
		return send_back(skb);
	case EFFECT_DELAY:
		crossing->delay_us += fault->delay_us;
		return TC_ACT_OK;
	default:
		return TC_ACT_SHOT;
	}
}

/* Hands the frame to the keeper, which sends it later. */
static __always_inline int hold(struct __sk_buff *skb, const struct crossing *crossing)
{
	__u32 first = 0;
	__u64 bytes = skb->len;
	struct held_frame *record = bpf_map_lookup_elem(&scratch, &first);

	if (!record || bytes < ETH_HLEN || bytes > LAB_FRAME_MAX ||
	    bpf_skb_load_bytes(skb, 0, record->frame, bytes))
		return TC_ACT_OK;
	record->header = (struct held_header){bpf_ktime_get_ns() + crossing->delay_us * 1000ULL,
	                                      crossing->detour, bytes};
	bpf_ringbuf_output(&held, record, sizeof(record->header) + bytes, 0);
	return TC_ACT_STOLEN;
}

static __always_inline int apply_faults(struct __sk_buff *skb, struct crossing *crossing)
{
	int verdict = TC_ACT_OK;

	for (__u32 slot = 0; slot < LAB_FAULTS_MAX && verdict == TC_ACT_OK; slot++)
		verdict = apply_fault(skb, slot, crossing);
	return verdict;
}

static __always_inline struct crossing outward(const struct place *place)
{
	return (struct crossing){STAGE_CABLE,       place->link,     place->port->reverse,
	                         place->port->from, place->port->to, 0,
	                         place->link};
}

static __always_inline struct crossing inward(const struct place *place)
{
	return (struct crossing){STAGE_CABLE,         place->port->reverse, place->link,
	                         place->port->to,     place->port->from,    0,
	                         place->port->reverse};
}

static __always_inline bool is_probers(const struct switch_entry *owner,
                                       const struct mirror_session *session, __u32 address)
{
	return address == session->prober ||
	       (session->sources && (address & owner->sources_mask) == session->sources);
}

/*
 * The mark tells wrap_clone() the port and the session, counted from 1: the kernel's own MLD
 * reports pass there too, with a small number in their mark.
 */
static __always_inline void mirror(struct __sk_buff *skb, const struct switch_entry *owner)
{
	struct header ip = {0};

	if (owner->format == MIRROR_NONE || !load_ip(skb, ETH_HLEN, &ip))
		return;
	for (__u32 i = 0; i < LAB_SESSIONS_MAX; i++) {
		const struct mirror_session *session = &owner->sessions[i];

		if (!session->prober ||
		    !(is_probers(owner, session, ip.source) ||
		      is_probers(owner, session, ip.destination) || ip.dscp == LAB_SHADOW_DSCP))
			continue;
		skb->mark = (i + 1) << MARK_SESSION_SHIFT | skb->ifindex;
		bpf_clone_redirect(skb, IFINDEX_CLONES, 0);
		skb->mark = 0;
	}
}

static __always_inline void decapsulate(struct __sk_buff *skb, const struct switch_entry *owner)
{
	struct header ip = {0};

	for (int i = 0; i < TUNNELS_MAX; i++)
		if (!load_ip(skb, ETH_HLEN, &ip) || !ip.tunnel ||
		    ip.destination != owner->address ||
		    bpf_skb_adjust_room(skb, -(__s32)ip.own_bytes, BPF_ADJ_ROOM_MAC, 0))
			return;
}

SEC("tc")
int port_ingress(struct __sk_buff *skb)
{
	struct place place;
	int verdict = TC_ACT_OK;

	if (!find_place(skb->ifindex, &place))
		return TC_ACT_OK;

	struct crossing crossing = inward(&place);

	if (place.port->to_host)
		verdict = apply_faults(skb, &crossing);
	if (verdict != TC_ACT_OK)
		return verdict;
	if (!place.owner->egress)
		mirror(skb, place.owner);
	crossing.stage = STAGE_ROUTING;
	verdict = apply_faults(skb, &crossing);
	if (verdict == TC_ACT_OK && place.owner->decap)
		decapsulate(skb, place.owner);
	return verdict;
}

SEC("tc")
int port_egress(struct __sk_buff *skb)
{
	struct place place;

	if (!find_place(skb->ifindex, &place))
		return TC_ACT_OK;
	if (place.owner->egress)
		mirror(skb, place.owner);

	struct crossing crossing = outward(&place);
	int verdict = apply_faults(skb, &crossing);

	if (verdict == TC_ACT_OK && (crossing.delay_us || crossing.detour != crossing.link))
		return hold(skb, &crossing);
	return verdict;
}

__u32 mirror_setting(__u32 node, __u32 effect, __u32 usual);

/* The amount of a switch's fault with this effect, or else the usual one. */
__noinline __u32 mirror_setting(__u32 node, __u32 effect, __u32 usual)
{
	for (__u32 i = 0; i < LAB_FAULTS_MAX; i++) {
		__u32 slot = i;
		const struct fault_entry *fault = bpf_map_lookup_elem(&faults, &slot);

		if (fault && fault->effect == effect && fault->target == node && !is_resting(fault))
			return fault->amount;
	}
	return usual;
}

/* Fills in GRE and what follows it, up to the mirrored frame. Returns their length in bytes. */
static __always_inline __u32 write_gre(__be32 *words, const struct place *place,
                                       struct mirror_session *session, __u32 number)
{
	struct switch_entry *owner = place->owner;
	__u64 ticks = (bpf_ktime_get_ns() + owner->clock_offset_ns) / 100 *
	              mirror_setting(place->port->from, EFFECT_CLOCK, 100) / 100;

	switch (owner->format) {
	case MIRROR_ERSPAN1:
		words[0] = bpf_htonl(ETH_P_ERSPAN);
		return 4;
	case MIRROR_ERSPAN2:
		words[0] = bpf_htonl(GRE_HAS_SEQUENCE | ETH_P_ERSPAN);
		words[1] = bpf_htonl(__sync_fetch_and_add(&session->sequence, 1));
		words[2] = bpf_htonl(1 << 28 | (FIRST_SESSION + number));
		words[3] = bpf_htonl(place->port->index & 0xfffff);
		return 16;
	case MIRROR_ERSPAN3:
		words[0] = bpf_htonl(GRE_HAS_SEQUENCE | ETH_P_ERSPAN2);
		words[1] = bpf_htonl(__sync_fetch_and_add(&session->sequence, 1));
		words[2] = bpf_htonl(2 << 28 | (FIRST_SESSION + number));
		words[3] = bpf_htonl(ticks);
		/* The direction, ticks of 100 ns, and a sub-header, of platform 3. */
		words[4] = bpf_htonl(owner->egress << 3 | 1 << 1 | 1);
		words[5] = bpf_htonl(3 << 26 | (place->port->index & 0x3fff));
		words[6] = bpf_htonl(ticks >> 32);
		return 28;
	case MIRROR_NVIDIA:
		words[0] = bpf_htonl(0x8949);
		return 4 + 22;
	default:
		words[0] = bpf_htonl(ETH_P_TEB);
		return 4;
	}
}

/* Turns a clone into a mirror copy, cut to fit the MTU. */
SEC("tc")
int wrap_clone(struct __sk_buff *skb)
{
	struct ethhdr ethernet = {.h_dest = {2, 0, 0, 0, 0, IFINDEX_COPIES}};
	__be32 gre[GRE_WORDS_MAX] = {0};
	struct place place;
	__u32 mark = skb->mark, number = (mark >> MARK_SESSION_SHIFT) - 1;

	if (!find_place(mark & ((1 << MARK_SESSION_SHIFT) - 1), &place) ||
	    number >= LAB_SESSIONS_MAX)
		return TC_ACT_SHOT;
	skb->mark = 0;

	struct mirror_session *session = &place.owner->sessions[number];
	bool ipv6 = place.owner->mirrors_over_ipv6;
	__u32 ip_bytes = ipv6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
	__u32 gre_bytes = write_gre(gre, &place, session, number);
	__u32 room = place.owner->mtu - ip_bytes - gre_bytes;
	__u32 kept = mirror_setting(place.port->from, EFFECT_TRUNCATE, room);

	if (kept < room)
		room = kept;
	if (skb->len > room) {
		if (gre[0] & bpf_htonl(GRE_HAS_SEQUENCE))
			gre[2] |= bpf_htonl(ERSPAN_TRUNCATED);
		if (bpf_skb_change_tail(skb, room, 0))
			return TC_ACT_SHOT;
	}
	ethernet.h_proto = ipv6 ? bpf_htons(ETH_P_IPV6) : bpf_htons(ETH_P_IP);
	if (bpf_skb_change_head(skb, ETH_HLEN + ip_bytes + gre_bytes, 0) ||
	    bpf_skb_store_bytes(skb, 0, &ethernet, ETH_HLEN, 0) ||
	    (ipv6 ? store_ipv6(skb, place.owner->address, session->collector)
	          : store_ipv4(skb, place.owner->address, session->collector)) ||
	    bpf_skb_store_bytes(skb, ETH_HLEN + ip_bytes, gre, gre_bytes, 0))
		return TC_ACT_SHOT;
	return apply_faults(skb, &(struct crossing){.stage = STAGE_MIRROR,
	                                            .from = place.port->from,
	                                            .to = place.port->from});
}
