/* STATUS and RELOAD through a client. This is for the sparsefeat command: it is not installed, and
 * the shared library does not export it. */
#pragma once

#include "proto/sparsefeat-client.h"
#include "proto/wire.h"

/* Queues the request. Its answer is an ERROR event, or a DONE event whose `text` holds the report
 * in `count` bytes, with no zero byte after them. */
__attribute__((visibility("hidden"))) int sfe_client_ask(sfe_client *client, sfe_wire_type request);
