/* Pieces of IPFIX and NetFlow datagrams, for datagram_read(). */
#pragma once

#include "tests/unit/literals.h"

#define EXPORT_S UINT64_C(1700000000)
#define IPFIX_IN(domain, sets) "000a [6553f100 00000064 " domain sets "]"
#define IPFIX(sets) IPFIX_IN("00000003", sets)
/* Five seconds after the uptime wrapped. */
#define NETFLOW(sets) "0009 0001 00001388 6553f100 00000064 00000003 " sets
#define PORT_FIELDS "00040001 00070002 000b0002 "
#define KEY_FIELDS "00080004 000c0004 " PORT_FIELDS
#define KEY6_FIELDS "001b0010 001c0010 " PORT_FIELDS
#define PORTS "11 edd1 12b7 "
#define KEY ADDRESSES4 PORTS
#define KEY6 ADDRESSES6 PORTS
#define TEMPLATE "0002 [0101 0005 " KEY_FIELDS "] "
#define TEMPLATE6 "0002 [0101 0005 " KEY6_FIELDS "] "
#define DATA "0101 [" KEY "] "
#define DATA6 "0101 [" KEY6 "] "
#define ZEROS16 "00000000000000000000000000000000 "
/* A template and one record of it. */
#define RECORD(count, fields, values) "0002 [0101 " count fields "] 0101 [" values "] "
#define OPTION(count, fields, values) "0003 [0102 " count "0001" fields "] 0102 [" values "] "
#define SAMPLED RECORD("0002", "012e0001 000a0002", "07 0065")

/* Options, variable lengths and frame sections, in each format. */
static const char *const rich[] = {
	IPFIX(OPTION("0004", "012e0001 01310001 01320001 00a00008", "07 01 63 0000018bcfe540f0")
                      RECORD("000a",
                             KEY_FIELDS "80080004 00000009 012e0001 00160004 009d0008 013bffff",
                             KEY "01020304 07 000003e8 e8fe6f8040000000 2a" MACS "0800" ROCE KEY
                                 "01020304 07 000003e8 e8fe6f8040000000 ff003e" MACS "86dd" ROCE6)),
	NETFLOW("0001 [0102 0004 0004 00020004 00220002 0000] 0102 [00000065 0100 0000]"
                "0000 [0101 0007 000a0002 00150004" KEY6_FIELDS "] "
                "0101 [0065 00000001" KEY6 "0066 00000002" KEY6 "0000]"),
};
