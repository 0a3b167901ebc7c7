# A job for .gitlab-ci.yml. An earlier job leaves the rendered chart in release.yaml.
# Set BERTH_SERVER and BERTH_TOKEN in the project's CI/CD variables.
gate:
  image: golang:1.26
  before_script:
    - go install github.com/berthproject/berth/cmd/berth@latest
  script:
    - berth gate -f release.yaml -n shop --server-tls -o junit > gate.xml
  # To let an unknown through with a warning: allow_failure: {exit_codes: 3}
  artifacts:
    when: always
    reports:
      junit: gate.xml
