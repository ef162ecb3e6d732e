/* A jitdump's header and records, one to a line, with values as they are in the file. */
#pragma once

#include <stdio.h>

#include "jit/record.h"

void records_write_header(FILE *out, bool as_json, const struct jitdump_header *header);
void records_write(FILE *out, bool as_json, const struct jit_record *record);
