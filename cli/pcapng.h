/*
 * Reads pcapng. libpcap cannot once the interfaces differ in link type or snapshot length, as they
 * do in most merged captures.
 */
#pragma once

#include "cli/capture_file.h"

#define PCAPNG_FIRST_BYTE 0x0a

struct pcapng;

/* Reads the first block. The file must outlive the result. Returns NULL with a message. */
struct pcapng *pcapng_open(struct capture_file *file, struct error *error);
/* Accepts NULL. */
void pcapng_close(struct pcapng *pcapng);

/* CAPTURE_DAMAGED comes with its cause in *error. */
enum capture_result pcapng_next(struct pcapng *pcapng, struct capture_frame *frame,
                                struct error *error);
