name: dsph_explorer
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
