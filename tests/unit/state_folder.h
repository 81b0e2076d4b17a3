/* The state folder of a test that opens a store. */
#pragma once

#include <check.h>
#include <dirent.h>
#include <unistd.h>

static inline void state_folder_empty(const char *folder)
{
	DIR *listing = opendir(folder);

	ck_assert_ptr_nonnull(listing);
	for (const struct dirent *entry; (entry = readdir(listing));)
		unlinkat(dirfd(listing), entry->d_name, 0);
	closedir(listing);
}

static inline void state_folder_remove(const char *folder)
{
	state_folder_empty(folder);
	ck_assert_int_eq(rmdir(folder), 0);
}
