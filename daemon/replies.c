#include "daemon/replies.h"

uint32_t fault_of(sfe_code code) {
    switch (code) {
    case SFE_E_OPTION:
        return SFE_FAULT_OPTION;
    case SFE_E_AUDIO:
    case SFE_E_CODEC:
        return SFE_FAULT_AUDIO;
    case SFE_E_LIMIT:
        return SFE_FAULT_LIMIT;
    case SFE_E_MODEL:
        return SFE_FAULT_MODEL;
    case SFE_E_STOPPED:
        return SFE_FAULT_STOPPING;
    case SFE_W_UPSAMPLED:
        return SFE_FAULT_UPSAMPLED;
    case SFE_W_TRUNCATED:
        return SFE_FAULT_TRUNCATED;
    default:
        return SFE_FAULT_RESOURCES;
    }
}

bool reply(sfe_buffer *replies, sfe_wire_type type, const void *fixed, size_t size,
           const char *text, sfe_error *error) {
    const size_t text_size = strlen(text), length = sfe_round_up(size + text_size, sizeof(float));
    const sfe_wire_header header = sfe_wire_header_of(type, length);
    char *room = sfe_buffer_room(replies, sizeof header + length, error);
    if (!room)
        return false;
    memset(room, 0, sizeof header + length);
    mempcpy(mempcpy(mempcpy(room, &header, sizeof header), fixed, size), text, text_size);
    sfe_buffer_keep(replies, sizeof header + length);
    return true;
}

refusal refusal_of(uint32_t fault, const char *text) {
    const size_t length = strlen(text);
    refusal message = {.fault = fault};
    message.header = sfe_wire_header_of(SFE_WIRE_ERROR, sizeof fault + sfe_round_up(length, 4));
    memcpy(message.text, text, length);
    return message;
}
