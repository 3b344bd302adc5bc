"""The MCPG paper's scores of word overlap."""

from itertools import zip_longest
from statistics import mean

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU

ALPHA = 0.8
CORPUS, SENTENCE = BLEU(lowercase=True, force=True), BLEU(lowercase=True, effective_order=True)
ROUGE = RougeScorer(["rouge1", "rouge2"])


def ibleu(to_references, to_source):
    return ALPHA * to_references - (1 - ALPHA) * to_source


def sentence_ibleu(text, source, references):
    return ibleu(*(SENTENCE.sentence_score(text, each).score for each in (references, [source])))


def scores(texts, sources, references):
    """Self-BLEU is against the source, as in the paper. ROUGE is F1 against the best reference."""
    bleu = CORPUS.corpus_score(texts, list(zip_longest(*references))).score
    own = CORPUS.corpus_score(texts, [sources]).score
    rouge = [ROUGE.score_multi(*each) for each in zip(references, texts, strict=True)]
    first, second = (100 * mean(each[n].fmeasure for each in rouge) for n in ("rouge1", "rouge2"))
    return {"iBLEU": ibleu(bleu, own), "BLEU": bleu, "R-1": first, "R-2": second, "self-BLEU": own}
