#!/usr/bin/env bash
# A right crawler that stops at the first error, and writes one file. Usage: pipeline.sh FILE
set -euo pipefail

# The text of each element of this name in the reply, which must have one.
call() {
    curl -fsS --max-time 3 -H 'Accept: application/xml' "${@:3}" "$WDS_URL/api/v1/$2" |
        sed -n "s|.*<$1>\(.*\)</$1>.*|\1|p" | grep .
}

sitemap=$(call Id jobs/start -d '{"JobName": "sh", "StartUrls": ["https://shop.wdsmock.test/sitemap.xml"]}')
products=$(call Id "tasks/$sitemap/crawl?selector=css:loc&attributeName=val")
for task in $products; do
    values=$(call string "tasks/$task/scrape?selector=css:h1,.price")
    echo "$(date +%T.%N) scraped $task"
    echo "${values/$'\n'/;}" >>"$1"
done
