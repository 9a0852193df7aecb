"""The PyTorch side of training.py."""

import tempfile
import time

import measuring
import numpy as np
import torch
import transformers
from torch.nn import functional

INPUTS = {
    "input_ids": "token_ids",
    "attention_mask": "padding_mask",
    "token_type_ids": "segment_ids",
}


class Reversal(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return x.view_as(x)

    @staticmethod
    def backward(_, upstream):
        return -0.1 * upstream


def after_step(request, summarize, *, fused, compiled=False):
    """AFTER's update, around a function from the encoder and a batch to each row's summary."""
    encoder = transformers.BertModel.from_pretrained(request["checkpoint"]).train()
    if compiled:  # The layers share one compiled graph, for every shape.
        for layer in encoder.encoder.layer:
            layer.compile(dynamic=True)
    task, domain = (torch.nn.Linear(encoder.config.hidden_size, 2) for _ in range(2))
    parameters = [*encoder.parameters(), *task.parameters(), *domain.parameters()]
    optimizer = torch.optim.AdamW(parameters, 2e-5, eps=1e-6, fused=fused)
    narrow = request["precision"] == "mixed_bfloat16"

    def step(batch):
        batch = {name: torch.tensor(values).long() for name, values in batch.items()}
        main = batch["domain"] == 0
        with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
            summary = summarize(encoder, batch)
            guesses = task(functional.dropout(summary[main], 0.1))
            loss = functional.cross_entropy(guesses, batch["task"][main])
            guesses = domain(Reversal.apply(functional.dropout(summary, 0.1)))
            loss += functional.cross_entropy(guesses, batch["domain"])
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=fused)
        optimizer.step()
        optimizer.zero_grad()

    return step


def published(request):
    """Every row padded to 128."""

    def summarize(encoder, batch):
        padding = (0, 128 - batch["token_ids"].shape[1])
        inputs = {name: functional.pad(batch[ours], padding) for name, ours in INPUTS.items()}
        return encoder(**inputs).pooler_output

    step = after_step(request, summarize, fused=False)
    return measuring.time_steps(step, measuring.load_batches(request), 1) | {"examples": 14}


def tuned(request, compiled=False):
    """Each half padded to its own longest row, with fused AdamW."""

    def summarize(encoder, batch):
        summaries = []
        for rows in (batch["domain"] == 0, batch["domain"] == 1):
            longest = batch["padding_mask"][rows].sum(1).max()
            inputs = {name: batch[ours][rows, :longest] for name, ours in INPUTS.items()}
            summaries.append(encoder(**inputs).pooler_output)
        return torch.cat(summaries)

    step = after_step(request, summarize, fused=True, compiled=compiled)
    batches = measuring.load_batches(request)
    return measuring.time_steps(step, batches, len(batches)) | {"examples": 14}


def trainer(request):
    """Hugging Face's Trainer as it comes, with dynamic padding, on the labelled rows alone."""
    rows = [
        {
            name: batch[ours][row, : batch["padding_mask"][row].sum()].tolist()
            for name, ours in INPUTS.items()
        }
        | {"labels": int(batch["task"][row])}
        for batch in measuring.load_batches(request)
        for row in np.flatnonzero(batch["domain"] == 0)
    ]
    ends = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            ends.append((time.perf_counter(), measuring.since_launch()))

    with tempfile.TemporaryDirectory() as folder:
        settings = transformers.TrainingArguments(folder, num_train_epochs=1, save_strategy="no")
        size, name = settings.per_device_train_batch_size, request["checkpoint"]
        transformers.Trainer(
            transformers.AutoModelForSequenceClassification.from_pretrained(name),
            settings,
            train_dataset=rows[: len(rows) // size * size],
            processing_class=transformers.AutoTokenizer.from_pretrained(name),
            callbacks=[Clock()],
        ).train()
    seconds = np.diff([end for end, _ in ends]).tolist()
    return {"first_step": ends[0][1], "seconds": seconds, "examples": size}


def rate(request):
    dtype = getattr(torch, request["precision"].removeprefix("mixed_"))

    def product(*shapes):
        x, y = (torch.randn(shape).to(dtype) for shape in shapes)
        return lambda: x @ y

    return measuring.best_rate(product, request["sizes"])


if __name__ == "__main__":
    contenders = {"published": published, "tuned": tuned, "trainer": trainer, "rate": rate}
    contenders["compiled"] = lambda request: tuned(request, compiled=True)
    measuring.report(**contenders[measuring.request()["contender"]](measuring.request()))
