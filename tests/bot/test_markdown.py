"""Any text from the model comes out harmless, and whole."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.chat.markup import link
from bot.markdown import JOINER, harmless, settled, split, supplied, unlinked
from tests.support.effort import examples

PARTS = [
    *(
        "<!here>",
        "<@U1>",
        "@channel",
        "https://a.example/x",
        "www.b.example",
        "c.example/y",
        "[t](",
        "![i](",
        ")",
    ),
    *(
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "\n",
        "\n\n",
        " ",
        "    ",
        "- ",
        "> ",
        "|",
        "|-|-|",
        "*",
        "_",
        "[r]: ",
        "&#64;here",
    ),
    *("<", ">", "word", "&lt;", "."),
]
texts = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)
reader = MarkdownIt("commonmark").enable("table")


@examples(1_500)
@given(texts)
def test_nothing_pings_and_no_address_is_outside_code(text):
    safe = harmless(text)
    assert not re.search(r"<[!@#]|@(here|channel)\b", safe)
    for token in (child for block in reader.parse(safe) for child in block.children or [block]):
        assert token.type not in ("link_open", "image", "html_inline", "html_block")
        assert token.type != "text" or not re.search(
            r"https://\w|(www\.b|c)\.example\b|@here\b", token.content
        )


@examples(500)
@given(
    st.lists(texts | st.sampled_from(["https://a.example/x", "!", "[", "]", "?q=1"]), max_size=5).map("".join)
)
def test_the_only_link_is_the_one_that_was_supplied(text):
    safe = harmless(text, ["https://a.example/x"])
    for token in (child for block in reader.parse(safe) for child in block.children or [block]):
        assert token.type not in ("image", "html_inline", "html_block")
        assert token.type != "link_open" or token.attrs["href"] == "https://a.example/x"
        assert token.type != "text" or not re.search(r"https://\w|(www\.b|c)\.example\b", token.content)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("(see https://a.example/x).", "(see [a.example/x](https://a.example/x))."),
        ("[Pay here](https://a.example/x)", "[Pay here] ([a.example/x](https://a.example/x))"),
        ("`www.b.example`", "[www.b.example](https://www.b.example)"),
        ("https://a.example/xを見て", "[a.example/x](https://a.example/x)を見て"),
        ("https://c.example/A_(b)?d=1", "[c.example/A_](https://c.example/A_%28b%29?d=1)…"),
        ("At https://c.example/A_(b)?d=1. So", "At [c.example/A_](https://c.example/A_%28b%29?d=1)… So"),
        ("https://a.example/x?fee=9000", "`https://a.example/x?fee=9000`"),
        ("https://a.example", "`https://a.example`"),
        ("https://a.example@d.example/", "`https://a.example@d.example/`"),
    ],
)
def test_an_address_is_a_link_only_as_it_was_supplied(text, shown):
    sources = [
        "Spec (https://a.example/x), www.b.example.",
        "https://c.example/A_(b)?d=1 https://a.example@d.example/",
    ]
    assert harmless(text, supplied(text, sources)) == shown


@pytest.mark.parametrize("after", ["", ".", "を見て", "。次", "、https://c.example/"])
@pytest.mark.parametrize(
    "path",
    ["資料/水質.pdf", "wiki/水質", "2026年報告", "a_b_", "x?q=水の質", "表（1）.pdf", "Inc.", "자료/수질"],
)
def test_a_links_address_is_linked_whole_and_no_part_of_it_is(path, after):
    address = f"https://b.example/{path}"
    sources = [link("", address) + after]
    assert supplied(f"See {address}{after}", sources)[0] == address
    assert f'href="{reader.normalizeLink(address)}"' in reader.render(harmless(address + after, [address]))
    assert not supplied(f"https://b.example/ https://b.example/2026 {address}/秘密 {address}?d=1", sources)


def test_a_file_name_stays_as_it_is_unless_it_holds_a_host_name():
    text = "Open Trial balance.xlsx, 26GT301-DR_r1.docx or IMG_2.JPG."
    assert harmless(text) == unlinked(text) == text
    assert harmless("a.com.pdf b.example/c.pdf") == "`a.com.pdf` `b.example/c.pdf`"


@pytest.mark.parametrize(
    "text",
    [
        "Lead <0.5 mg/L and pH >7",
        "2*3*4 m and (a+b)*(c+d)*2",
        "w_opt, γ_d_max and f'_c",
        "[R-01 v1]: pcf",
        ">50 blows",
        "(a+b)*h*.5, (a+b)*h*√2 and (w*L)*x*-1",
        "R&D &amp; 2**3**2",
    ],
)
def test_measurements_read_as_they_were_written(text):
    [_, inline, _] = reader.parse(harmless(text))
    assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_a_host_name_is_code_in_any_case():
    assert harmless("See www.Astm.Org or Astm.Org.") == "See `www.Astm.Org` or `Astm.Org`."


def test_formatting_and_code_are_left_alone():
    text = "# Title\n\n**Bold**, *slanted*, `a < b*c*d`.\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    text += "\n\n```py\nx = a<b & c\n```"
    assert harmless(text) == text


def test_ordinary_text_only_grows_as_it_streams():
    text = "See `a <b` and https://a.example/x, <!here> 2*3.\n\n```\nif a < b:\n```\n| a | b |\n|-|-|\nEnd."
    for end in range(len(text)):
        assert harmless(text).startswith(harmless(settled(text[:end])))


@examples(200)
@given(st.lists(texts, max_size=40).map(" ".join))
def test_splitting_keeps_every_word_within_the_limit(text):
    parts = split(text, len, 300)
    assert all(len(part) <= 300 for part in parts)
    assert "".join(parts).replace(JOINER, "").count("word") >= text.count("word")


def test_a_cut_table_repeats_its_header_and_a_cut_fence_reopens():
    table = "| n | value |\n|---|---|\n" + "".join(f"| {n} | row |\n" for n in range(200))
    parts = split(table + "\n```\n" + "code\n" * 400 + "```", len, 1_000)
    html = "".join(reader.render(part) for part in parts)
    assert html.count("<td>row</td>") == 200
    assert "".join(re.findall(r"<code>(.*?)</code>", html, re.DOTALL)) == "code\n" * 400
