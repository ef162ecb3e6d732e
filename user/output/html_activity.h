/* The part of the page's JSON that says when samples were taken. See viewer/strip.js. */
#pragma once

#include <stdio.h>

#include "profile/tree.h"

/* Writes null if the profile does not tell one time from another. */
void html_write_activity(FILE *out, const struct profile *profile, const struct tree *tree);
