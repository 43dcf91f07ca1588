# Add to .gitlab-ci.yml, and put your own build and test commands after each `--`.
# The CI variable RACEHIVE_ARCHIVE is the address of the archive from `./dev package`.
races:
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates curl g++ make
    - mkdir /opt/racehive
    - curl -fsSL "$RACEHIVE_ARCHIVE" | tar -xz --strip-components=1 -C /opt/racehive
    - export PATH="/opt/racehive/bin:$PATH"
  script:
    - racehive build -- make -j"$(nproc)"
    - racehive run --baseline racehive.baseline --json races.json --junit races.xml -- make check
  artifacts:
    when: always
    paths: [races.json]
    reports:
      junit: races.xml
