"""The gain benchmark's third classifier: DistilBERT, fine-tuned for a fixed number of steps."""

import pandas as pd
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_scheduler

from components.batching import groups
from components.models.hub import loading

MODEL, BATCH, TOKENS = "distilbert/distilbert-base-uncased", 32, 32


def finetuned(train, texts, steps):
    torch.manual_seed(0)
    targets, labels = pd.Series([each.label for each in train]).factorize()
    with loading(MODEL):
        tokenizer = AutoTokenizer.from_pretrained(MODEL)
        model = AutoModelForSequenceClassification.from_pretrained(
            MODEL, num_labels=len(labels), attn_implementation="eager"
        )
    model.base_model.embeddings.requires_grad_(False)

    def logits(some):
        inputs = tokenizer(
            some, padding=True, truncation=True, max_length=TOKENS, return_tensors="pt"
        )
        return model(inputs.input_ids, inputs.attention_mask).logits

    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4, fused=True)
    schedule = get_scheduler("linear", optimizer, steps // 10, steps)
    for batch in torch.randint(len(train), (steps, BATCH)).tolist():
        # The same gradient, with less padding.
        for rows in groups(sorted(batch, key=lambda i: len(train[i].text)), 3 * BATCH // 4):
            found = logits([train[i].text for i in rows])
            (cross_entropy(found, torch.tensor(targets[rows])) * len(rows) / BATCH).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.eval().requires_grad_(False)
    said = {
        text: labels[i]
        for some in groups(sorted(texts, key=len), 64)
        for text, i in zip(some, logits(some).argmax(1).tolist(), strict=True)
    }
    return [said[text] for text in texts]
