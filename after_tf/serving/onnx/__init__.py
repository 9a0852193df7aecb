"""The ONNX export: the graph, its tokenizer, and the folder that holds them."""
