/* Small text conversions shared by every reader and writer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IPV4_TEXT_SIZE 16
#define IPV6_TEXT_SIZE 46
#define TIME_TEXT_SIZE 32

/* How long the UTF-8 character that begins with this byte claims to be. */
size_t text_character_bytes(char first);
/* Reads one UTF-8 character. Returns its length, or 0 if it is invalid or cut off. */
size_t text_decode(const char *text, uint32_t *code);
bool text_is_control(uint32_t code);
/* A bidirectional mark or a separator of lines, which changes how the text around it is shown. */
bool text_is_reordering(uint32_t code);

/* Replaces both kinds, and invalid or cut-off UTF-8, with '?', in place. */
void text_make_printable(char *text);
/* Valid UTF-8 with no control character. Bidirectional marks pass: names may need them. */
bool text_is_printable(const char *text);

/* Appends to the string in buffer, cutting it off at size. */
void text_append(char *buffer, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* The word of a NULL-ended list that text is most likely a misspelling of, or NULL. */
const char *text_closest(const char *text, const char *const *words);

/* A whole decimal number with nothing around it. Returns 0, -EINVAL or -ERANGE. */
int text_to_uint(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* Addresses are in host byte order throughout Faultline. These return 0 or -EINVAL. */
int text_to_ipv4(const char *text, uint32_t *address);
int text_to_ipv4_prefix(const char *text, uint32_t *address, unsigned *length);
const char *text_from_ipv4(uint32_t address, char text[IPV4_TEXT_SIZE]);
/* Sixteen bytes in network order. */
const char *text_from_ipv6(const uint8_t *address, char text[IPV6_TEXT_SIZE]);
/* Either version, into network order and followed by zeros. Returns 4, 6, or 0 if it is neither. */
unsigned text_to_ip(const char *text, uint8_t address[16]);

/* RFC 3339 in UTC, to the millisecond. */
const char *text_from_time(uint64_t unix_ns, char text[TIME_TEXT_SIZE]);
