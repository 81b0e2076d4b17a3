#include <errno.h>
#include <pthread.h>

#include "common/base/address.h"
#include "common/base/random.h"
#include "common/base/units.h"
#include "tests/unit/unit.h"

#define MANY 20000

static uint32_t parsed(const char *text)
{
	uint32_t address;

	ck_assert_msg(address_parse(text, &address) == 0, "%s", text);
	return address;
}

START_TEST(one_address_has_one_number_and_one_text)
{
	char text[ADDRESS_TEXT_SIZE];
	uint32_t address = parsed("2001:0DB8:0:0:0:0:0:01");

	ck_assert(address_is_ipv6(address) && address == parsed("2001:db8::1"));
	ck_assert_str_eq(address_text(address, text), "2001:db8::1");
	ck_assert_uint_ne(address, parsed("2001:db9::1"));
	ck_assert_uint_eq(parsed("10.0.0.1"), 0x0a000001);
	ck_assert_str_eq(address_text(0x0a000001, text), "10.0.0.1");
}

START_TEST(a_look_up_adds_nothing_and_ipv4_is_never_taken_for_a_number)
{
	uint32_t known = parsed("2001:db8::1"), found;

	ck_assert(address_find_text("2001:db8::bad", &found) == 0 && !found);
	ck_assert(address_find_text("2001:db8::bad", &found) == 0 && !found);
	ck_assert_int_eq(address_find_text("gpu01", &found), -EINVAL);
	ck_assert_uint_eq(address_find(4, (uint8_t[]){0, known >> 16, known >> 8, known}), 0);
	ck_assert_int_eq(address_parse("0.0.0.1", &found), -EINVAL);
}

START_TEST(only_a_device_s_address_is_routable)
{
	static const char *const others[] = {"::",        "::1",       "::ffff:10.0.0.1",
	                                     "fe80::1",   "febf::1",   "ff02::1",
	                                     "127.0.0.1", "224.0.0.5", "255.255.255.255"};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		ck_assert_msg(!address_is_routable(parsed(others[i])), "%s", others[i]);
	ck_assert(address_is_routable(parsed("fd00::1")) &&
	          address_is_routable(parsed("10.0.0.1")));
}

START_TEST(a_prefix_has_a_length_that_fits_its_version)
{
	static const char *const bad[] = {"10.0.0.0/33", "2001:db8::/129", "2001:db8::/0",
	                                  "2001:db8::",  "2001:db8::/",    "fe80::1%eth0/64"};
	uint32_t address;
	unsigned length;

	ck_assert(!address_parse_prefix("2001:db8::/128", &address, &length) && length == 128);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_int_eq(address_parse_prefix(bad[i], &address, &length), -EINVAL);
	ck_assert(!address_same_prefix(parsed("32.1.13.184"), parsed("2001:db8::"), 32));
}

START_TEST(each_bit_ends_a_prefix)
{
	uint8_t bytes[IPV6_ADDRESS_BYTES] = {0};
	uint32_t zero = address_add(6, bytes);

	for (unsigned bit = 0; bit < 128; bit++) {
		memset(bytes, 0, sizeof(bytes));
		bytes[bit / 8] = 0x80 >> bit % 8;

		uint32_t one = address_add(6, bytes);

		ck_assert(address_same_prefix(zero, one, bit) &&
		          !address_same_prefix(zero, one, bit + 1));
		ck_assert(address_begins_prefix(one, bit + 1) && !address_begins_prefix(one, bit));
	}
}

static void *add_many(void *numbers)
{
	struct random random = {1};

	for (unsigned i = 0; i < MANY; i++) {
		uint64_t words[2] = {random_next(&random), i};
		uint32_t number = address_add(6, (const uint8_t *)words);

		if (memcmp(address_ipv6(number), words, sizeof(words)) == 0)
			((uint32_t *)numbers)[i] = number;
	}
	return NULL;
}

START_TEST(threads_agree_while_the_table_grows)
{
	static uint32_t numbers[2][MANY];
	pthread_t other;

	ck_assert_int_eq(pthread_create(&other, NULL, add_many, numbers[1]), 0);
	add_many(numbers[0]);
	pthread_join(other, NULL);
	for (unsigned i = 0; i < MANY; i++)
		if (!numbers[0][i] || numbers[0][i] != numbers[1][i] ||
		    address_find(6, address_ipv6(numbers[0][i])) != numbers[0][i])
			ck_abort_msg("address %u is %u and %u", i, numbers[0][i], numbers[1][i]);
}

void unit_add_tests(TCase *tests)
{
	tcase_add_test(tests, one_address_has_one_number_and_one_text);
	tcase_add_test(tests, a_look_up_adds_nothing_and_ipv4_is_never_taken_for_a_number);
	tcase_add_test(tests, only_a_device_s_address_is_routable);
	tcase_add_test(tests, a_prefix_has_a_length_that_fits_its_version);
	tcase_add_test(tests, each_bit_ends_a_prefix);
	tcase_add_test(tests, threads_agree_while_the_table_grows);
}
