# What only the lint checks and the tests use. A change here rebuilds nothing.
channels:
  - conda-forge
dependencies:
  - ruff=0.16.9
