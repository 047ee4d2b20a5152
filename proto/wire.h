/* The bytes on the socket, shared by the daemon and the client. docs/protocol.md defines them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define SFE_DEFAULT_SOCKET "/run/sparsefeat.sock"

enum {
    SFE_WIRE_VERSION = 1,
    SFE_WIRE_MAX_REPLY = 16 << 20, /* no message from the daemon is longer */
};

typedef enum {
    SFE_WIRE_START = 1,
    SFE_WIRE_AUDIO = 2,
    SFE_WIRE_END = 3,
    SFE_WIRE_RELOAD = 4,
    SFE_WIRE_STATUS = 5,

    SFE_WIRE_DESCRIPTION = 129,
    SFE_WIRE_FRAMES = 130,
    SFE_WIRE_DONE = 131,
    SFE_WIRE_WARNING = 132,
    SFE_WIRE_ERROR = 133,
    SFE_WIRE_REPORT = 134,
    SFE_WIRE_PHONE = 135,
    SFE_WIRE_ONSET = 136,
} sfe_wire_type;

/* The build is for little-endian hosts only, and these have no padding, so they are their bytes. */
typedef struct {
    char magic[2];
    uint8_t version, type;
    uint32_t length; /* of the payload that follows */
} sfe_wire_header;

typedef struct {
    uint32_t width, rate, frame_length, frame_shift, look_ahead_us;
    char model_id[64];
} sfe_wire_description;

typedef struct {
    double start, end;
    uint32_t index;
    float confidence;
} sfe_wire_phone;

typedef struct __attribute__((packed)) {
    double start;
    uint32_t index;
} sfe_wire_onset;

_Static_assert(sizeof(sfe_wire_header) == 8 && sizeof(sfe_wire_phone) == 24 &&
                   sizeof(sfe_wire_onset) == 12 && sizeof(sfe_wire_description) == 84,
               "no padding");

static inline sfe_wire_header sfe_wire_header_of(sfe_wire_type type, size_t length) {
    return (sfe_wire_header){.magic = {'S', 'F'},
                             .version = SFE_WIRE_VERSION,
                             .type = (uint8_t)type,
                             .length = (uint32_t)length};
}

static inline bool sfe_wire_has_magic(const sfe_wire_header *head) {
    return head->magic[0] == 'S' && head->magic[1] == 'F';
}
