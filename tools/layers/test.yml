# The test runner and the oracles. tools/dev adds these to .env/ for the commands that need them.
channels:
  - conda-forge
dependencies:
  - py-opencv=5.0
  - pip:
      - onnx==1.24.*
      - onnxruntime==1.32.*
      - pillow==13.1.*
      - pytest==9.2.*
      - pytest-xdist==3.*
