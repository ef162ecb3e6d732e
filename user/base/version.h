/* The one place that says which release this is. The Makefile reads it too. */
#pragma once

#define VERSION "0.2.0"
