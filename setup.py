import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
KUBEFLOW = ["kfp>=2.18.2,<3", "kfp-kubernetes>=2.18.2,<3"]
ONNX = ["onnx>=1.24,<2", "onnxruntime>=1.32,<2", "tf2onnx>=1.17,<1.18"]
SERVE = ["starlette>=1.11,<2", "uvicorn>=0.58,<1"]
VECTORS = ["gensim>=4.4,<5", "sentencepiece>=0.2"]
VERTEX = [*KUBEFLOW, "google-cloud-aiplatform>=2.13,<3"]

setup(
    name="after_tf",
    version=re.search(r'__version__ = "(.+)"', (HERE / "after_tf/__init__.py").read_text())[1],
    description="Adversarial fine-tuning of text classifiers, from labelled text to TF Serving",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.11",
    packages=find_packages(include=["after_tf", "after_tf.*", "components", "pipelines"]),
    package_data={
        "after_tf": ["py.typed"],
        "components": ["py.typed"],
        "pipelines": ["py.typed"],
        "after_tf.tokenizers": ["*.json"],
        "after_tf.data.catalogue": ["demo/*"],
        "after_tf.reports": ["templates/*"],
        "after_tf.serving": ["*.txt"],
    },
    install_requires=[
        "absl-py>=2.1",
        "chardet>=7.8,<8",
        "etils[epath]>=1.13,<2",
        "filelock>=3.13",
        "ftfy>=6.3,<7",
        "h5py>=3.11,<3.15",  # TensorFlow 2.22's bound. Without it, installers choose 2.20.
        "huggingface-hub>=1.0,<3",
        "jinja2>=3.1",
        "keras>=3.15.1,<3.16",  # 3.16 breaks the import of keras-nlp 0.32.
        "keras-nlp>=0.32,<0.33",
        "keras-tuner>=1.4.8,<1.5",
        "matplotlib>=3.9",
        "numpy>=2,<3",
        "openpyxl>=3.1,<4",
        "pandas>=2.2",
        "pyarrow>=17",
        "pycld2>=0.42,<1",
        "pydantic>=2.9,<3",
        "python-calamine>=0.12,<0.13",
        "python-dateutil>=2.9",
        "regex>=2024.4",
        "rich>=13.7",
        "ruamel.yaml>=0.18",
        "safetensors>=0.4.5",
        "scikit-learn>=1.5,<2",
        "scipy>=1.13,<2",
        "tensorboard>=2.20,<2.23",
        "tensorflow>=2.20,<2.23,!=2.21.*,!=2.22.0",  # The last build for TPUs is of 2.20.
        "tensorflow-datasets>=4.9.10,<4.10",
        "tensorflow-serving-api>=2.20,<2.23",
        "tensorflow-text>=2.20.1,<2.23",
        "tokenizers>=1,<2",
        # tensorflow-datasets imports these without declaring them.
        "beautifulsoup4>=4.12",
        "importlib-resources>=6",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]>=2.22.1,<2.23"],
        "kubeflow": KUBEFLOW,
        "onnx": ONNX,
        "serve": SERVE,
        "tpu": ["tensorflow==2.20.*", "tensorflow-tpu==2.20.*"],
        "vectors": VECTORS,
        "vertex": VERTEX,
        "dev": [
            "httpx",
            "import-linter",
            "mypy",
            "pytest",
            "pytest-timeout",
            "pytest-xdist",
            "ruff",
            "xlwt",
            *ONNX,
            *SERVE,
            *VECTORS,
            *VERTEX,
        ],
    },
    entry_points={
        "console_scripts": [
            "after-tf = after_tf.__main__:main",
            "after-tf-pipeline = pipelines.__main__:main",
        ]
    },
    classifiers=[
        "Programming Language :: Python :: 3.11",
        "Topic :: Scientific/Engineering :: Artificial Intelligence",
    ],
)
