"""From a checkpoint to a KerasNLP backbone, its packed encoder and its in-graph tokenizer."""
