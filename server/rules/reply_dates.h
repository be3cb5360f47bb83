/* In the Headers of an Http step, {now+30} stands for the HTTP date 30 seconds after the reply. */
#ifndef SERVER_RULES_REPLY_DATES_H
#define SERVER_RULES_REPLY_DATES_H

#include "contract/fixture.h"
#include "server/rules/clock.h"

/* The step's lists must be writable. False without memory. */
bool reply_dates_fill(const struct step *step, struct moment moment, struct arena *arena);

#endif
