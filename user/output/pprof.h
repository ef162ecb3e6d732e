/* pprof's profile.proto, for those who need it in memory. */
#pragma once

#include "profile/profile.h"
#include "profile/protobuf.h"

/* Returns the profile in gzip. `plain_size`, unless NULL, gets its size before compression. */
struct proto_buffer pprof_encode(const struct profile *profile, size_t *plain_size);
