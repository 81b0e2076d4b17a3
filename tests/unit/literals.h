/* The makings of literal sFlow and IPFIX datagrams. */
#pragma once

#include "common/base/units.h"
#include "common/wire/cursor.h"
#include "tests/unit/hex.h"

#define DATAGRAM_MAX 4096

#define MACS "020000000002 020000000001 "
#define ADDRESSES4 "c6130001 c6130002 "
#define ADDRESSES6 "20010db8000000000000000000000001 20010db8000000000000000000000002 "
#define ROCE "4568001c 00004000 3f110000 " ADDRESSES4 "edd112b7 00080000 "
#define ROCE_KEY "198.19.0.1 198.19.0.2 17 60881 4791"
#define ROCE6 "66800000 0008113f " ADDRESSES6 "edd112b7 00080000 "
#define ROCE6_KEY "2001:db8::1 2001:db8::2 17 60881 4791"

/*
 * Like hex_read(), with lengths filled in. "(" is 32 bits that count the bytes up to its ")", as in
 * sFlow. "[" is 16 bits that count from the 16 before them up to its "]", as in IPFIX.
 */
static inline size_t datagram_read(const char *text, uint8_t *bytes)
{
	size_t length = 0, open[8] = {0}, depth = 0;

	for (; *text; text++) {
		if (*text == '(' || *text == '[') {
			open[depth++ % ARRAY_SIZE(open)] = length;
			length += *text == '(' ? 4 : 2;
		} else if (*text == ')' || *text == ']') {
			size_t at = open[--depth % ARRAY_SIZE(open)];

			if (*text == ')')
				store_be32(bytes + at, length - at - 4);
			else
				store_be16(bytes + at, length - at + 2);
		} else if (*text != ' ') {
			length += hex_read((char[]){text[0], text[1], '\0'}, bytes + length);
			text++;
		}
	}
	return length;
}
