# The image that every step of the pipeline runs in. See docs/kubeflow.md.
FROM python:3.11-slim

# Any value adds TensorFlow's CUDA libraries.
ARG GPU=

# GKE and Vertex AI mount the GPU's driver here, off the loader's path.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64

COPY . /src
RUN pip install --no-cache-dir --constraint=/src/requirements.lock \
        "/src[kubeflow,onnx${GPU:+,gpu}]" \
    && rm -rf /src \
    && useradd --create-home --uid 1000 after \
    && install --directory --owner=after /gcs /minio /s3

# Kubernetes can tell that a user is not root only by its number. KFP's launcher keeps each task's
# artifacts in the three folders above.
USER 1000
WORKDIR /home/after
CMD ["after-tf-pipeline", "--help"]
