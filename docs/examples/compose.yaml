services:
  wds:
    build: ../.. # a checkout of wdsmock
    environment:
      WDSMOCK_WATCH: "true"
    volumes:
      - ./fixtures:/fixtures:ro # every tenant sees these
  tests:
    build: . # your own image
    environment:
      WDS_URL: http://wds:2807
      WDS_SERVER: wds://wds:2807
    depends_on:
      wds:
        condition: service_healthy
