/* pprof's profile.proto, for those who need it in memory. */
#pragma once

#include "profile/profile.h"
#include "profile/protobuf.h"

struct proto_buffer pprof_encode(const struct profile *profile);

/* Gives the same in gzip, and frees `plain`. */
struct proto_buffer pprof_compress(struct proto_buffer plain);
