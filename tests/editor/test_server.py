"""The server as a real process, spoken to over standard input and output."""

import asyncio
import sys

import pytest
import pytest_lsp
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

pytestmark = pytest.mark.asyncio(loop_scope="module")

URI = "file:///model.mdp"
FILE = lsp.TextDocumentIdentifier(URI)
EDGES = """discount 0.5
param wage = 3
states "😀", café
"😀" -work-> café reward wage
"😀" -nap-> "😀"
café -work-> café reward 1
"""


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "mdpspec", "lsp"]),
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities=lsp.ClientCapabilities()))
    yield
    await lsp_client.shutdown_session()


def show(client, text):
    item = lsp.TextDocumentItem(URI, "mdpspec", 1, text)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))


async def diagnostics(client):
    await asyncio.wait_for(client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS), 120)
    return list(client.diagnostics[URI])


def at(line, character):
    return {"text_document": FILE, "position": lsp.Position(line, character)}


def edited(text, edits):
    """Apply edits within lines as an editor does, in the units of UTF-16."""
    lines = [line.encode("utf-16-le") for line in text.split("\n")]
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        start, end = edit.range.start, edit.range.end
        line, new = lines[start.line], edit.new_text.encode("utf-16-le")
        lines[start.line] = line[: 2 * start.character] + new + line[2 * end.character :]
    return "\n".join(line.decode("utf-16-le") for line in lines)


@pytest.mark.parametrize(("right", "wrong"), [("reward wage", "reward waeg"), ("-nap->", "-nap→")])
async def test_a_quick_fix_mends_a_mistake_after_an_emoji(client, right, wrong):
    text = EDGES.replace(right, wrong)
    show(client, text)
    (found,) = [each for each in await diagnostics(client) if each.severity == 1]
    params = lsp.CodeActionParams(FILE, found.range, lsp.CodeActionContext([found]))
    (fix,) = await client.text_document_code_action_async(params)
    assert edited(text, fix.edit.changes[URI]) == EDGES
    change = lsp.TextDocumentContentChangeWholeDocument(EDGES)
    changed = lsp.VersionedTextDocumentIdentifier(2, URI)
    client.text_document_did_change(lsp.DidChangeTextDocumentParams(changed, [change]))
    assert await diagnostics(client) == []


async def test_hover_shows_the_optimal_value_and_choice(client):
    show(client, EDGES)  # the café is worth 1 / (1 - 0.5), and going there 3 + 0.5 * 2
    state = await client.text_document_hover_async(lsp.HoverParams(**at(3, 1)))
    assert state.contents.value.startswith("😀: value 4, best action work")
    action = await client.text_document_hover_async(lsp.HoverParams(**at(4, 7)))
    assert "😀: value 2, against 4 for work" in action.contents.value


async def test_definition_outline_and_completion(client):
    show(client, EDGES + "café -nap-> ")
    place = await client.text_document_definition_async(lsp.DefinitionParams(**at(3, 14)))
    assert place.range == lsp.Range(lsp.Position(2, 13), lsp.Position(2, 17))
    outline = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(FILE))
    assert [each.name for each in outline] == ["wage", "😀", "café", "work", "nap"]
    items = await client.text_document_completion_async(lsp.CompletionParams(**at(6, 12)))
    assert {item.label for item in items} == {'"😀"', "café"}


async def test_rename_quotes_a_name_and_refuses_one_that_is_taken(client):
    show(client, EDGES)
    edit = await client.text_document_rename_async(lsp.RenameParams(**at(5, 0), new_name="a bar"))
    assert edited(EDGES, edit.changes[URI]) == EDGES.replace("café", '"a bar"')
    with pytest.raises(JsonRpcException, match="taken"):
        await client.text_document_rename_async(lsp.RenameParams(**at(5, 0), new_name="😀"))


async def test_formatting_and_highlighting(client):
    show(client, '"😀"  -end-> b cost 1')
    options = lsp.FormattingOptions(4, insert_spaces=True)
    (edit,) = await client.text_document_formatting_async(
        lsp.DocumentFormattingParams(FILE, options)
    )
    assert (edit.new_text, edit.range.end.character) == ('"😀" -end-> b  cost 1\n', 21)
    tokens = await client.text_document_semantic_tokens_full_async(lsp.SemanticTokensParams(FILE))
    steps, lengths, kinds = (list(tokens.data[first::5]) for first in (1, 2, 3))
    assert (steps, lengths) == ([0, 7, 6, 2, 5], [4, 3, 1, 4, 1])
    assert kinds[0] == kinds[2] != kinds[1] != kinds[3]


async def test_a_huge_model_is_checked_without_being_explored(client):
    show(client, "discount 0.9\nparam idle = 1\nvar x in 0..10**7 = 0\naction a: x' = x + 1\n")
    assert await client.text_document_hover_async(lsp.HoverParams(**at(2, 4))) is None
    while not any("idle" in each.message for each in client.diagnostics.get(URI, [])):
        await diagnostics(client)
    assert [each.code for each in client.diagnostics[URI]] == ["unused-parameter"]
