/*
 * The file helper's own side: a process that carries out file requests, each with a deadline.
 *
 * It keeps the files that it opens, since even closing one can block, and hands back a socket for
 * each, as in base/served_file.h.
 */
#pragma once

/* A child_work. It answers each `struct file_request` with a `struct file_result`. */
void file_server_run(int socket, void *unused);
