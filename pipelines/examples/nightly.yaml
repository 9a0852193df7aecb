# Relative paths start from this file's folder.
root: pipeline            # Artifacts and history. One root for each pipeline.
serving_dir: models/tickets

train:                    # The flags of `after-tf train`.
  train_file: tickets.csv
  # With these three named, nothing is guessed while nobody is watching.
  text_columns: body
  label_column: queue
  encoding: utf-8
  backbone: minilm

gate:
  floor: 0.7
  # class_floors: {billing: 0.8}
  # accept_labels: [returns]
  # accepted_share: 0.6   # With train.min_precision.

# onnx: int8

# tuner:
#   learning_rates: [5e-5, 1e-4, 2e-4]
