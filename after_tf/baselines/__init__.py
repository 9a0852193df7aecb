"""What fine-tuning is measured against: linear models, and an LSTM over frozen embeddings."""
