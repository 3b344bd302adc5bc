import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from components.protect import passage
from components.text.limits import is_english
from components.text.masking import mask
from components.text.prompts import invent_prompt, label_name, paraphrase_prompt
from components.text.spans import find_spans
from components.text.words import fingerprint, sentence_bounds

PIECES = [*" \n\t.,'\"()[]{}<>😡é5", "[KEY_0]", "from ", "to ", "Ann", "Köln", "May 3", "#tag"]
texts = st.text() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)


def protected(text, **options):
    return [text[start:end] for start, end, _ in find_spans(text, **options)]


def cut(text):
    return passage(text, sentence_bounds(text), find_spans(text))


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("it cost ₩12,000, not USD 9.50", ["₩12,000", "USD 9.50"]),
        ("wake me at 6:15 p.m. on 3rd of May 2031", ["6:15 p.m.", "3rd of May 2031"]),
        ("is ticket #QX-77/b closed?", ["#QX-77/b"]),
        ("mail it (to a.b+c@example.org).", ["a.b+c@example.org"]),
        ("see https://example.org/a_(b)", ["https://example.org/a_(b)"]),
        ("ask @night_owl about #MondayBlues", ["@night_owl", "#MondayBlues"]),
        ("greet {{ first name }} and %(who)s", ["{{ first name }}", "%(who)s"]),
        ("a lovely trip🏝️to 🇳🇿", ["🏝️", "🇳🇿"]),
        ("pay Zoë Ångström for the 寿司", ["Zoë Ångström", "寿司"]),
        ("it says 'card not present' but I can't see why", ["'card not present'"]),
        ("I need twenty-five chairs for one day", ["twenty-five"]),
        ("move it from my wallet to savings", ["wallet", "savings"]),
        ("from new york to las vegas today", ["new york", "las vegas", "today"]),
        ("due 14\xa0June", ["14\xa0June"]),
        ("wait fifteen minutes or 2 days", ["fifteen minutes", "2 days"]),
        ("NA", ["NA"]),
        ("it shows null, or none at all", ["null"]),
        ("I want to withdraw from savings", []),
        ("use my card to withdraw from my account", []),
        ("move it to checking from savings", ["checking", "savings"]),
        ("remind me to pick up bread from town", []),
        ("Is this Nadia's phone? It looks new.", ["Nadia"]),
        ("WHERE IS MY BAG", []),
        ("WHY DID YOU MAIL THE BILL TO a@example.org", ["a@example.org"]),
        ("How To Reset My Router", []),
    ],
)
def test_finds_what_must_be_kept(text, spans):
    assert protected(text) == spans


def test_keep_patterns_cover_whole_words():
    assert protected("top up my wallets", keep=[regex.compile("top up|wallet")]) == [
        "top up",
        "wallets",
    ]


@given(texts)
def test_masking_then_restoring_gives_the_text_back(text):
    masked = mask(text, find_spans(text))
    assert masked.restore(masked.text) == text


@given(texts)
def test_sentences_put_back_give_the_text_back(text):
    found = cut(text)
    restored = [each.masked.restore(each.masked.text) for each in found.sentences]
    assert found.rewritten(restored) == text


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("Hi,\n\nDr. Oye rang. Call him back!\tThanks", ["Dr. Oye rang.", "Call him back!"]),
        ('It said "Stop. Try again" twice', ['It said "Stop. Try again" twice']),
        ("what a great kettle 🎉 #happy", ["what a great kettle"]),
        ("what a great kettle! 🎉", ["what a great kettle!"]),
        ("we are off to 🇳🇿", ["we are off to 🇳🇿"]),
    ],
)
def test_rewords_sentence_by_sentence(text, sentences):
    assert [each.text for each in cut(text).sentences] == sentences


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("0042", "nothing_to_reword"),
        ("very " * 100, "too_long"),
        (" and ".join(map(str, range(12))), "too_many_spans"),
    ],
)
def test_names_why_a_text_cannot_be_reworded(text, fault):
    assert cut(text).fault == fault


def test_the_prompt_shows_a_span_or_else_its_kind():
    text = "send $5 to Łukasz"
    assert paraphrase_prompt(mask(text, find_spans(text))) == (
        "Paraphrase: send [KEY_0] to [KEY_1] ([KEY_0] = $5, [KEY_1] = name)"
    )


def test_an_invented_row_is_filled_from_all_rows_of_its_prompt():
    rows = [mask(text, find_spans(text)) for text in ("pay $5", "pay $7 today")]
    assert invent_prompt("pay", rows)[1].restore("[KEY_2], [KEY_0]") == "today, $5"


@pytest.mark.parametrize(
    ("label", "name"),
    [("card_lost", "card lost"), ("BookTaxi", "book taxi"), ("3", None), ("LABEL_3", None)],
)
def test_a_label_is_named_only_if_it_means_something(label, name):
    assert label_name(label) == name


def test_repeats_ignore_case_spaces_and_punctuation():
    assert fingerprint("Top-up, please!") == fingerprint("topup please")
    assert fingerprint("pay $5") != fingerprint("pay €5")


@pytest.mark.parametrize(
    ("text", "english"),
    [("wo ist mein Paket", False), ("где мой заказ", False), ("play primus", True), ("ok", True)],
)
def test_tells_english_from_other_languages(text, english):
    assert is_english(text) is english
