/*
 * Keeps whatever a command prints from driving the terminal. Control characters other than line
 * feed and tab, and marks that reorder text, become \uXXXX, which leaves the meaning of JSON as it
 * was. Bytes that are not UTF-8 become '?'.
 */
#pragma once

#include <stdio.h>

/* A stream that writes to the descriptor so. Closing it leaves the descriptor open. NULL on
 * failure. */
FILE *terminal_open(int descriptor);
