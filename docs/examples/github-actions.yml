on: push
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      wds:
        image: registry.example.com/wdsmock # push the image that `docker build` builds
        ports:
          - 127.0.0.1:2807:2807
    steps:
      - uses: actions/checkout@v4
      # Optional: this step loads fixtures that all tests share.
      - run: curl --fail-with-body 'localhost:2807/_mock/tasks?scope=base' --data-binary @fixtures.json
      - run: ./run-tests
        env:
          WDS_URL: http://localhost:2807
          WDS_SERVER: wds://localhost:2807
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: wdsmock-failures
          path: wdsmock-failures
