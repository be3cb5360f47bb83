services:
  zookeeper:
    image: zookeeper:3.8
  wds:
    build: ../../.. # a checkout of wdsmock
    environment:
      WDSMOCK_ZOOKEEPER: zookeeper:2181
  tests:
    build: .
    command: python3 test_cluster.py
    environment:
      WDS_URL: http://wds:2807
      WDSMOCK_ZOOKEEPER: zookeeper:2181
    depends_on:
      zookeeper:
        condition: service_started
      wds:
        condition: service_healthy
