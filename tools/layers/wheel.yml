# The packaging tools of tools/make_wheel.py.
channels:
  - conda-forge
dependencies:
  - patchelf>=0.18
  - pip:
      - scikit-build-core==1.2.*
      - wheel
