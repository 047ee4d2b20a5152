/* What programs built against the .so.0 libraries rely on. A declaration that the headers
 * contradict does not compile. Lines are only ever added. */
#include "model/stream/sparsefeat.h"
#include "proto/sparsefeat-client.h"

/* NOLINTBEGIN(readability-redundant-declaration) */
sfe_engine *sfe_engine_open(const char *, char *, size_t);
void sfe_engine_close(sfe_engine *);
const char *sfe_engine_model_id(const sfe_engine *);
uint32_t sfe_engine_rate(const sfe_engine *);
uint32_t sfe_engine_frame_length(const sfe_engine *);
uint32_t sfe_engine_frame_shift(const sfe_engine *);
sfe_extractor *sfe_extractor_open(const sfe_engine *, const char *const *, char *, size_t);
void sfe_extractor_close(sfe_extractor *);
size_t sfe_extractor_width(const sfe_extractor *);
int sfe_extractor_push(sfe_extractor *, const void *, size_t);
int sfe_extractor_end(sfe_extractor *);
int sfe_extractor_pull(sfe_extractor *, float *, size_t, size_t *);
const char *sfe_extractor_error(const sfe_extractor *);
const char *sfe_extractor_warning(sfe_extractor *);
const char *sfe_engine_phone_name(const sfe_engine *, size_t);
const sfe_phone *sfe_extractor_phone(sfe_extractor *);
sfe_extractor *sfe_extractor_open_file(const sfe_engine *, const char *, const char *const *,
                                       char *, size_t);

const char *sfe_client_default_socket(void);
sfe_client *sfe_client_connect(const char *);
void sfe_client_close(sfe_client *);
int sfe_client_start(sfe_client *, const char *const *);
int sfe_client_send(sfe_client *, const void *, size_t);
int sfe_client_end(sfe_client *);
const sfe_event *sfe_client_next(sfe_client *);
int sfe_client_wait(sfe_client *, int);
int sfe_client_fd(const sfe_client *);
size_t sfe_client_unsent(const sfe_client *);
/* NOLINTEND(readability-redundant-declaration) */

#define VALUE(name, value) _Static_assert((name) == (value), #name)
VALUE(SFE_EVENT_DESCRIPTION, 0);
VALUE(SFE_EVENT_FRAMES, 1);
VALUE(SFE_EVENT_DONE, 2);
VALUE(SFE_EVENT_WARNING, 3);
VALUE(SFE_EVENT_ERROR, 4);
VALUE(SFE_EVENT_PHONE, 5);
VALUE(SFE_FAULT_CONNECTION, 0);
VALUE(SFE_FAULT_PROTOCOL, 1);
VALUE(SFE_FAULT_OPTION, 2);
VALUE(SFE_FAULT_AUDIO, 3);
VALUE(SFE_FAULT_LIMIT, 4);
VALUE(SFE_FAULT_MODEL, 5);
VALUE(SFE_FAULT_RESOURCES, 6);
VALUE(SFE_FAULT_STOPPING, 7);
VALUE(SFE_FAULT_DENIED, 8);
VALUE(SFE_FAULT_UPSAMPLED, 101);
VALUE(SFE_FAULT_TRUNCATED, 102);
VALUE(SFE_FAULT_SUSPECT, 103);

/* The offsets are those of a 64-bit machine. */
#define MEMBER(name, offset, size)                                                                 \
    _Static_assert(offsetof(sfe_event, name) == (offset) && sizeof((sfe_event){0}.name) == (size), \
                   #name)
MEMBER(kind, 0, 4);
MEMBER(model_id, 8, 8);
MEMBER(width, 16, 8);
MEMBER(rate, 24, 4);
MEMBER(frame_length, 28, 4);
MEMBER(frame_shift, 32, 4);
MEMBER(look_ahead_us, 36, 4);
MEMBER(frames, 40, 8);
MEMBER(count, 48, 8);
MEMBER(position, 56, 8);
MEMBER(code, 64, 4);
MEMBER(text, 72, 8);
MEMBER(phone_names, 80, 8);
MEMBER(phone_count, 88, 8);
MEMBER(phone, 96, 8);
MEMBER(start, 104, 8);
MEMBER(end, 112, 8);
MEMBER(confidence, 120, 4);
VALUE(offsetof(sfe_phone, end), 8);
VALUE(offsetof(sfe_phone, name), 16);
VALUE(offsetof(sfe_phone, confidence), 24);
