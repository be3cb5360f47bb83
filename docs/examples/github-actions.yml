on: push
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      wds:
        image: registry.example.com/wdsmock # push the image that `docker build` builds
        ports:
          - 2807:2807
    steps:
      - uses: actions/checkout@v4
      # A service starts before the checkout, so its fixtures are posted and not mounted.
      - run: curl --fail-with-body localhost:2807/_mock/tasks --data-binary @fixtures.json
      - run: ./run-tests
        env:
          WDS_SERVER: wds://localhost:2807
