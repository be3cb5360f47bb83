/* A server's address and credentials, read from text. */
#ifndef CONTRACT_TEXT_SERVER_CONFIG_H
#define CONTRACT_TEXT_SERVER_CONFIG_H

#include "contract/wdscontract.h"
#include "util/arena.h"
#include "util/diagnostics.h"

/* Reads the contract's wds:// text and, if `plain_too`, an http or https URL. */
bool server_config_read(wds_server_config *out, struct arena *arena, const char *text,
                        bool plain_too, struct diagnostics *diag);

#endif
