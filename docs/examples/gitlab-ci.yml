test:
  services:
    - name: registry.example.com/wdsmock # push the image that `docker build` builds
      alias: wds
  variables:
    WDS_URL: http://wds:2807
    WDS_SERVER: wds://wds:2807
  script:
    # Optional: this line loads fixtures that all tests share.
    - curl --fail-with-body 'wds:2807/_mock/tasks?scope=base' --data-binary @fixtures.json
    - ./run-tests
  artifacts:
    when: on_failure
    paths: [wdsmock-failures]
