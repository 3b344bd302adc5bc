import pytest

from components.text.masking import mask
from components.text.rules import invention_fault, paraphrase_fault
from components.text.spans import find_spans


def masked(text):
    return mask(text, find_spans(text))


@pytest.mark.parametrize(
    ("source", "candidate", "fault"),
    [
        ("send $5 to my aunt", "my aunt should get [KEY_0]", None),
        ("send $5 to my aunt", "my aunt should get money", "span_lost"),
        ("send $5 to my aunt", "give my aunt [KEY_0] and [KEY_0]", "span_lost"),
        ("send $5 to my aunt", "give my aunt [KEY_0] by 3", "fact_added"),
        ("send $5 to my aunt", "give my aunt Edna [KEY_0]", "fact_added"),
        ("send $5 to my aunt", "give my aunt [KEY_0] tomorrow", "fact_added"),
        ("send $5 to my aunt", "give my aunt [KEY_0]k", "garbled"),
        ("i cant open the app", "the app won't start for me", None),
        ("i cant open the app", "the app starts for me", "negation_changed"),
        ("the app starts", "the program never opens", "negation_changed"),
        ("i want tea, not milk", "milk is my choice, not tea", "negation_changed"),
        ("i want tea, not milk", "no milk, but give me tea", None),
        ("take it out of savings into bonds", "move it from [KEY_1] to [KEY_0]", "roles_changed"),
        ("unlock my card", "i need you to lock the card", "negation_changed"),
        ("fly from Oslo to Rome", "get me to [KEY_1] from [KEY_0]", None),
        ("fly from Oslo to Rome", "get me from [KEY_1] to [KEY_0]", "roles_changed"),
        ("fly from Oslo to Rome", "travel between [KEY_0] and [KEY_1]", "roles_changed"),
        ("land before 9:30", "touch down at [KEY_0]", "roles_changed"),
        ("pay the rent to Ann", "send me the rent of [KEY_0]", "roles_changed"),
        ("a gift from my boss", "a present to my boss", "roles_changed"),
        ("Yes, Ann paid Bob", "Right, [KEY_1] gave [KEY_0] money", "roles_changed"),
        ("where is my parcel", "so where is my parcel now", "not_reworded"),
        ("I can't find it", "I cannot find it!", "not_reworded"),
        ("where is my parcel", "find the the parcel", "garbled"),
        ("stay two nights", "remain for [KEY_0] nights", "garbled"),
    ],
)
def test_paraphrase_rules(source, candidate, fault):
    assert paraphrase_fault(masked(source), candidate) == fault


@pytest.mark.parametrize(
    ("candidate", "fault"),
    [
        ("could you wire [KEY_0] over", None),
        ("could you wire [KEY_4] over", "unknown_mask"),
        ("please send [KEY_0] now", "not_reworded"),
        ("wire it within 500 days", "fact_added"),
        ("wire money | pay up", "garbled"),
        ("wire it to Düssel", "garbled"),
    ],
)
def test_invention_rules(candidate, fault):
    assert invention_fault(masked("send $5"), candidate) == fault


@pytest.mark.parametrize(
    ("source", "styled"),
    [
        ("pay Ann now", "send [KEY_0] what i owe"),
        ("PAY 5 NOW", "SEND [KEY_0] WHAT I OWE"),
        ("Pay Ann now", "Send [KEY_0] what I owe"),
    ],
)
def test_output_takes_the_case_of_its_source(source, styled):
    for text in ("send [KEY_0] what i owe", "Send [KEY_0] what I owe"):
        assert masked(source).in_own_case(text) == styled
