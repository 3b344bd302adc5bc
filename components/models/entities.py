"""Names of people, places and organisations, from a NER model."""

from collections.abc import Sequence

import regex
import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

from components.batching import like_lengths
from components.models.hub import NER_MODEL, loading
from components.models.precision import Hardware
from components.text.spans import Span
from components.text.words import is_function_word, spacy_pipeline

BATCH_CHARACTERS = 2500
SURE = 0.95


class Entities:
    def __init__(self, hardware: Hardware, spacy_model: str | None = None) -> None:
        self.device, self.nlp = (
            hardware.device,
            spacy_pipeline(spacy_model) if spacy_model else None,
        )
        with loading(NER_MODEL):
            self.tokenizer = AutoTokenizer.from_pretrained(NER_MODEL)
            model = AutoModelForTokenClassification.from_pretrained(
                NER_MODEL, attn_implementation="eager"
            )
        self.model = hardware.prepare(model.requires_grad_(False))

    def find(self, sentences: Sequence[str]) -> list[list[Span]]:
        found: dict[int, list[Span]] = {}
        for batch in like_lengths([len(text) + 8 for text in sentences], BATCH_CHARACTERS):
            found.update(zip(batch, self.tag([sentences[i] for i in batch]), strict=True))
        if self.nlp:
            for i, doc in enumerate(self.nlp.pipe(sentences)):
                found[i] += [Span(name.start_char, name.end_char, "name") for name in doc.ents]
        return [found[i] for i in range(len(sentences))]

    @torch.inference_mode()
    def tag(self, sentences: list[str]) -> list[list[Span]]:
        shown = [with_capitals(text) for text in sentences]
        inputs = self.tokenizer(
            shown, padding=True, truncation=True, return_offsets_mapping=True, return_tensors="pt"
        )
        offsets = inputs.pop("offset_mapping").tolist()
        chances, tags = self.model(**inputs.to(self.device)).logits.softmax(2).max(2)
        found = []
        for text, cased, *tokens in zip(
            sentences, shown, offsets, tags.tolist(), chances.tolist(), strict=True
        ):
            spans = []
            for (start, end), tag, chance in zip(*tokens, strict=True):
                kind = self.model.config.id2label[tag][2:]
                # Capitals that we supplied make the model see firms and titles everywhere.
                believed = kind in ("PER", "LOC") and chance > SURE if cased != text else kind
                if believed and text[start:end].isalnum():
                    spans.append(Span(start, end, "name"))
            found.append(spans)
        return found


def with_capitals(text: str) -> str:
    """The model finds names by their capitals, so a text in one case is given some."""
    if not (text[1:].islower() and text[0].islower() or text.isupper()):
        return text
    return regex.sub(
        r"[A-Za-z]+(?:'[A-Za-z]+)?",
        lambda word: word[0].lower() if is_function_word(word[0]) else word[0].capitalize(),
        text,
    )
