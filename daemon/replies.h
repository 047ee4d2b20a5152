/* The daemon's messages, as bytes. */
#pragma once

#include "common/buffer.h"
#include "proto/sparsefeat-client.h"
#include "proto/wire.h"

/* The protocol's code for an error or a warning. */
uint32_t fault_of(sfe_code code);

/* Appends a whole message or nothing. A text is padded with zeros, so that frames stay aligned. */
bool reply(sfe_buffer *replies, sfe_wire_type type, const void *fixed, size_t size,
           const char *text, sfe_error *error);

/* An ERROR message. It needs no allocation, so that a lack of memory can be reported too. */
typedef struct {
    sfe_wire_header header;
    uint32_t fault;
    char text[sizeof((sfe_error){0}.text)];
} refusal;

static inline size_t refusal_size(const refusal *message) {
    return sizeof message->header + message->header.length;
}

refusal refusal_of(uint32_t fault, const char *text);
