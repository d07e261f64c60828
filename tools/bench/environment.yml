# The peers that tools/bench/run.py times, which it installs in a separate environment.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy=2.5
  - pip
  # PyPI's PyTorch would install gigabytes of CUDA libraries.
  - pytorch-cpu
  - torchvision * cpu*
  - pyvips
  - matplotlib-base
  - pip:
      - cykooz-resizer
      - imagecodecs
      - kornia-rs
      - onnx
      - onnxruntime
      - opencv-python-headless
      - simplejpeg
      - transformers
