# What only the lint checks and the tests use. A change here rebuilds nothing.
channels:
  - conda-forge
dependencies:
  - mypy=2.3.0
  - ruff=0.16.9
  # Build systems that `racehive build` must work under
  - automake=1.19
  - ccache=4.14
  - cmake=4.4.4
  - libtool=2.5.4
  - meson=1.12.0
  - ninja=1.13.2
  # For deploy/
  - docker-compose=5.5.1
  - kustomize=5.8.1
