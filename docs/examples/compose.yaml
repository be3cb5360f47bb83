services:
  wds:
    image: wdsmock
    volumes:
      - ./fixtures:/fixtures:ro
  tests:
    build: .
    environment:
      WDS_SERVER: wds://wds:2807
    depends_on:
      wds:
        condition: service_healthy
