/* The tables of history.db. docs/history.md describes them. */
#pragma once

/* The faults of so many ids in a row share a row of fault_blocks. */
#define SCHEMA_BLOCK_IDS "512"

/* Step i takes a file from version i to the next. NULL-ended. Append; never edit a released step.
 */
extern const char *const schema_steps[];
