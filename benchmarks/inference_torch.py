"""The peers' side of inference.py: converts Transformers' model to ONNX, or times it in PyTorch."""

import measuring
import torch
import transformers

NAMES = ("input_ids", "attention_mask", "token_type_ids")


class FusedAttention(torch.nn.Module):
    """Is exported as ONNX Runtime's `Attention`, which its optimiser does not find unaided."""

    class Op(torch.autograd.Function):
        @staticmethod
        def forward(_, x, weight, bias, lengths, heads):
            return x.clone()  # Tracing needs only the shape.

        @staticmethod
        def symbolic(graph, x, weight, bias, lengths, heads):
            op = graph.op("com.microsoft::Attention", x, weight, bias, lengths, num_heads_i=heads)
            return op.setType(x.type())

    def __init__(self, attention):
        super().__init__()
        parts = attention.query, attention.key, attention.value
        self.weight = torch.nn.Parameter(torch.cat([part.weight for part in parts]).T.contiguous())
        self.bias = torch.nn.Parameter(torch.cat([part.bias for part in parts]))
        self.heads = attention.num_attention_heads

    def forward(self, x, **_):
        return self.Op.apply(x, self.weight, self.bias, self.lengths, self.heads), None


class Fused(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model
        for layer in model.bert.encoder.layer:
            layer.attention.self = FusedAttention(layer.attention.self)

    def forward(self, ids, mask, segments):
        lengths = mask.sum(1).int()
        for layer in self.model.bert.encoder.layer:
            layer.attention.self.lengths = lengths
        return self.model(input_ids=ids, token_type_ids=segments).logits.softmax(-1)


def convert(model, tokenizer, folder):
    import onnx
    from onnxruntime import quantization
    from onnxruntime.transformers import fusion_options, optimizer

    path = f"{folder}/peer.onnx"
    example = tokenizer(["a text", "and a longer one"], padding=True, return_tensors="pt")
    with torch.no_grad():
        expected = model(**example).logits.softmax(-1)
    torch.onnx.export(
        Fused(model).eval(),
        tuple(example[name] for name in NAMES),
        path,
        input_names=list(NAMES),
        dynamic_axes={name: {0: "batch", 1: "length"} for name in NAMES},
        dynamo=False,
    )
    options = fusion_options.FusionOptions("bert")
    options.enable_skip_layer_norm = False  # It is slower than the two ops that it joins.
    options.enable_embed_layer_norm = False  # It would take the lengths for a mask.
    optimizer.optimize_model(path, optimization_options=options, opt_level=0).save_model_to_file(
        path
    )
    quantization.quantize_dynamic(
        path,
        f"{folder}/peer-int8.onnx",
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    return {
        "inputs": {name: example[name].tolist() for name in NAMES},
        "expected": expected.tolist(),
    }


def main(request):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        request["checkpoint"], num_labels=request["classes"]
    ).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(request["checkpoint"])

    @torch.inference_mode()
    def answer(texts):
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return model(**inputs).logits.softmax(-1)

    def answer_sorted(texts):
        lengths = list(map(len, tokenizer(texts)["input_ids"]))
        for rows in measuring.sorted_batches(lengths):
            answer([texts[row] for row in rows])

    times = measuring.time_answers({"PyTorch": (answer, answer_sorted)}, request, rounds=1)
    return {"times": times, **convert(model, tokenizer, request["folder"])}


if __name__ == "__main__":
    measuring.report(**main(measuring.request()))
