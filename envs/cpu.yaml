# The environment of every rule under --sdm conda, unless it asks for a GPU.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - pip
  - pip:
      - ai-edge-litert==2.5.1
      - av==19.2.0
      - catboost==1.2.10
      - filelock==4.7.0
      - jinja2==3.1.6
      - lightgbm==4.7.0
      - matplotlib==3.11.2
      - mcvqoe-mouth2ear==2.1.3
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyloudnorm==0.2.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - soundfile==0.14.0
      - soxr==1.2.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - xgboost-cpu==3.2.0
