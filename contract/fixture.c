#include "contract/fixture.h"

const char *const fixture_kind_names[KIND_COUNT] = {"task", "match", "crawler",
                                                    "page", "job",   "route"};
const char *const fixture_id_keys[KIND_COUNT] = {"Id", "Match", "Crawler", "Page", "Job", "Route"};
const char *const fixture_kind_plurals[KIND_COUNT] = {"Tasks", "Matches", "Crawlers",
                                                      "Pages", "Jobs",    "Routes"};
const char *const fixture_drop_names[DROP_COUNT] = {"reset", "close", "hang"};
const char *const fixture_route_names[ROUTE_COUNT] = {"start", "ready", "status", "crawl",
                                                      "scrape"};
