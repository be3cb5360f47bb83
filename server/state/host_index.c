#include "server/state/host_index.h"

void host_index_add(struct map *hosts, struct hosted_page *page) {
    struct hosted_page *listed = map_find(hosts, page->link.key);
    page->next = listed ? listed : page;
    page->previous = listed ? listed->previous : page;
    page->previous->next = page;
    page->next->previous = page;
    if (!listed)
        map_add(hosts, &page->link);
}

void host_index_remove(struct map *hosts, struct hosted_page *page) {
    page->previous->next = page->next;
    page->next->previous = page->previous;
    if (map_find(hosts, page->link.key) != page)
        return;
    map_remove(hosts, &page->link);
    if (page->next != page)
        map_add(hosts, &page->next->link);
}
