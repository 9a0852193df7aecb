# after-tf-pipeline schedule --config=pipelines/examples/kubeflow.yaml
root: gs://my-bucket/tickets/pipeline
serving_dir: gs://my-bucket/models/tickets

train:
  train_file: gs://my-bucket/data/tickets.csv
  text_columns: body
  label_column: queue
  encoding: utf-8
  backbone: minilm

gate:
  floor: 0.7

kubeflow:
  image: registry.example.com/after-tf:1   # From the Dockerfile, with --build-arg GPU=1.
  name: tickets
  schedule: "0 2 * * *"                    # UTC
  cpu: 4
  memory: 16G

  # Kubeflow Pipelines:
  host: http://127.0.0.1:8080              # kubectl port-forward -n kubeflow svc/ml-pipeline-ui 8080:80
  accelerator: nvidia.com/gpu

  # Or Vertex AI:
  # project: my-project
  # location: europe-west4
  # accelerator: NVIDIA_L4
