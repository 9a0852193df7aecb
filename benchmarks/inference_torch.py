"""The peers' side of inference.py."""

import csv
from pathlib import Path

import measuring
import numpy as np
import tokenizers

NAMES = ("input_ids", "attention_mask", "token_type_ids")


def load_model(request):
    import transformers

    return transformers.AutoModelForSequenceClassification.from_pretrained(
        request["checkpoint"]
    ).eval()


def convert(request):
    """To ONNX, with the fusions of ONNX Runtime's own optimiser for Transformers."""
    import torch
    import transformers
    from onnxruntime.transformers import optimizer

    model, path = load_model(request), f"{request['folder']}/model.onnx"
    model.set_attn_implementation("eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(request["checkpoint"])
    tokenizer.backend_tokenizer.save(f"{request['folder']}/tokenizer.json")
    example = tokenizer(["a text", "and a longer one"], padding=True, return_tensors="pt")
    axes = {name: {0: "batch", 1: "length"} for name in NAMES}
    arguments = tuple(example[name] for name in NAMES)
    torch.onnx.export(
        model, arguments, path, input_names=list(NAMES), dynamic_axes=axes, dynamo=False
    )
    optimized = optimizer.optimize_model(path, opt_level=0)
    optimized.save_model_to_file(path)
    return {"fused": {op: n for op, n in optimized.get_fused_operator_statistics().items() if n}}


def pytorch(request):
    import torch

    model = load_model(request)

    @torch.inference_mode()
    def logits(inputs):
        return model(**{k: torch.from_numpy(v) for k, v in inputs.items()}).logits.numpy()

    return logits


def onnx_runtime(request):
    import onnxruntime

    session = onnxruntime.InferenceSession(f"{request['folder']}/model.onnx")
    return lambda inputs: session.run(None, inputs)[0]


def from_text(logits, request):
    tokenizer = tokenizers.Tokenizer.from_file(f"{request['folder']}/tokenizer.json")
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding()

    def answer(texts):
        rows = [(e.ids, e.attention_mask, e.type_ids) for e in tokenizer.encode_batch(texts)]
        weights = np.exp(
            logits(dict(zip(NAMES, np.array(rows).transpose(1, 0, 2).copy(), strict=True)))
        )
        return weights / weights.sum(1, keepdims=True)

    return answer


def label_file(answer, folder):
    """As a careful user would: sorted by length, so that there is little padding."""
    with (folder / "input.csv").open(newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    order, answers = np.argsort([len(text) for text in texts]), np.empty((len(texts), 2))
    for rows in np.array_split(order, len(texts) // measuring.BATCH):
        answers[rows] = answer([texts[row] for row in rows])
    with (folder / "output.csv").open("w", newline="") as file:
        csv.writer(file).writerows([text, *row] for text, row in zip(texts, answers, strict=True))
    return {"seconds": measuring.since_launch()}


def main(request):
    if request["contender"] == "convert":
        return convert(request)
    load = {"PyTorch": pytorch, "ONNX Runtime": onnx_runtime}[request["contender"]]
    answer = from_text(load(request), request)
    if request.get("whole_file"):
        return label_file(answer, Path(request["folder"]))
    return measuring.time_answers(answer, request)


if __name__ == "__main__":
    measuring.report(**main(measuring.request()))
