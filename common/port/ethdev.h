/* DPDK's Ethernet devices. They bring in the C library's `struct ip`, which is not ours. */
#pragma once

#define ip libc_ip
#include <netinet/ip.h>
#undef ip

#include <rte_ethdev.h>
