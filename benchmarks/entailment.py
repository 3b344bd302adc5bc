"""The entailment model that labels MSF-Net's training pairs, and is its rival in benchmarks."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from components.batching import like_lengths
from components.models.hub import loading
from components.models.precision import Hardware

TEACHER, BATCH_CHARACTERS = "cross-encoder/nli-deberta-v3-xsmall", 3000
REACH = 48  # tokens; those further apart count as this far


class Teacher:
    def __init__(self, name=TEACHER):
        with loading(name):
            self.tokenizer = AutoTokenizer.from_pretrained(name)
            self.model = AutoModelForSequenceClassification.from_pretrained(name)
        encoder = self.model.requires_grad_(False).deberta.encoder
        Hardware.choose("cpu").prepare(encoder.layer)
        # Every batch projects all relative positions, and short pairs use few of them.
        table, middle = encoder.rel_embeddings.weight, encoder.position_buckets
        table.data = table[middle - REACH : middle + REACH]
        for layer in encoder.layer:
            layer.attention.self.pos_ebd_size = REACH

    def same_meaning(self, pairs):
        """The chance that each text entails the other, in the less likely direction."""
        return list(map(min, self.entails(pairs), self.entails([(b, a) for a, b in pairs])))

    @torch.inference_mode()
    def entails(self, pairs):
        chances, column = {}, self.model.config.label2id["entailment"]
        for batch in like_lengths([len(a + b) for a, b in pairs], BATCH_CHARACTERS):
            inputs = self.tokenizer([pairs[i] for i in batch], padding=True, return_tensors="pt")
            found = self.model(**inputs).logits.softmax(1)[:, column]
            chances.update(zip(batch, found.tolist(), strict=True))
        return [chances[i] for i in range(len(pairs))]
