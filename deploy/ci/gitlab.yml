# A merge-request check for GitLab. Add it to .gitlab-ci.yml, edit the first three variables, and set the CI/CD variable
# BRUNT_REPOSITORY to brunt's git URL. See docs/ab.md.
capacity:
  image: golang:1.26
  timeout: 30m
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    TARGET: http://127.0.0.1:8080/ # a URL or a scenario file
    PACKAGE: ./cmd/server
    SLO: p99<100ms,errors<1%
    BRUNT_STORE: brunt-runs
    GIT_DEPTH: "0"
  script:
    - source=$(mktemp -d)
    - git clone --depth 1 "$BRUNT_REPOSITORY" "$source"
    - go -C "$source" install ./cmd/brunt
    - brunt ab "$TARGET" --build "$PACKAGE" --a "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --b HEAD --slo "$SLO" --fail-on 'capacity<-5%'
  # This runs whether or not the gate passed.
  after_script:
    - brunt report -o brunt-junit.xml
    - brunt report -o brunt-report.html
  artifacts:
    when: always
    expose_as: capacity report
    paths: [brunt-report.html]
    reports:
      junit: brunt-junit.xml
