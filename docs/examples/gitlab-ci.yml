test:
  services:
    - name: registry.example.com/wdsmock # push the image that `docker build` builds
      alias: wds
  variables:
    WDS_SERVER: wds://wds:2807
  script:
    - curl --fail-with-body wds:2807/_mock/tasks --data-binary @fixtures.json
    - ./run-tests
