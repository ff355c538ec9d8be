"""The language server.

Its loop only passes messages: a tree is read in a thread, and a model built in another process.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from mdpspec import __version__
from mdpspec.diagnostics import Diagnostic, SpecError, UsageError
from mdpspec.editor import insight
from mdpspec.editor.protocol import ROLES, TOKEN_TYPES, ClientDocument
from mdpspec.editor.symbols import Use
from mdpspec.editor.worker import Worker
from mdpspec.syntax.formatter import format_text

T = TypeVar("T")

PAUSE_SECONDS = 0.15  # typing that goes on within this is not checked yet
MOST_PUBLISHED = 500
MOST_COMPLETIONS = 5000
UNCHECKED = Diagnostic(
    "unchecked",
    "This spec could not be checked in full while you type.",
    hint="Run `mdpspec check` on it.",
    severity="warning",
)

# With whole texts, pygls never has to split lines, which it does at more characters than editors.
server = LanguageServer(
    "mdpspec", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full
)
_documents: dict[str, ClientDocument] = {}
_worker = Worker()


def _document(params: Any) -> ClientDocument:
    uri = params.text_document.uri
    return _documents.get(uri) or ClientDocument("", server.workspace.position_codec)


def _use(params: Any) -> tuple[ClientDocument, Use | None]:
    document = _document(params)
    return document, document.use_at(*document.place(params.position))


async def _from_worker(
    uri: str, document: ClientDocument, job: Callable[..., T], *arguments: object
) -> T | None:
    def is_stale() -> bool:
        return _documents.get(uri) is not document

    return await asyncio.to_thread(_worker.run, is_stale, job, document.source.text, *arguments)


def _publish(uri: str, diagnostics: list[lsp.Diagnostic], version: int | None = None) -> None:
    params = lsp.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics, version=version)
    server.text_document_publish_diagnostics(params)


_checks: set[asyncio.Task[None]] = set()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: lsp.DidOpenTextDocumentParams | lsp.DidChangeTextDocumentParams) -> None:
    """Not a coroutine, so that the very next request already sees the new text."""
    uri = params.text_document.uri
    text = server.workspace.get_text_document(uri).source
    document = _documents[uri] = ClientDocument(text, server.workspace.position_codec)
    task = asyncio.ensure_future(_check(uri, document, params.text_document.version))
    _checks.add(task)
    task.add_done_callback(_checks.discard)


async def _check(uri: str, document: ClientDocument, version: int) -> None:
    await asyncio.sleep(PAUSE_SECONDS)
    found = await _from_worker(uri, document, insight.findings)
    if found is None and _documents.get(uri) is document:
        found = await asyncio.to_thread(lambda: [*document.parsed[1], UNCHECKED])
    if found is not None and _documents.get(uri) is document:
        document.diagnostics = found[:MOST_PUBLISHED]
        _publish(uri, list(map(document.diagnostic, document.diagnostics)), version)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    _documents.pop(params.text_document.uri, None)
    _publish(params.text_document.uri, [])


@server.feature(lsp.SHUTDOWN)
def shut_down(params: None) -> None:
    _documents.clear()
    _worker.stop()


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
async def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    document, use = await asyncio.to_thread(_use, params)
    if use is None or use.symbol.role not in {"state", "action", "variable"}:
        return None
    text = await _from_worker(params.text_document.uri, document, insight.hover_text, use.symbol)
    if text is None:
        return None
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.PlainText, text), document.range(use.span))


@server.feature(
    lsp.TEXT_DOCUMENT_CODE_ACTION,
    lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix]),
)
def quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    document = _document(params)
    first, last = params.range.start.line + 1, params.range.end.line + 1
    return [
        lsp.CodeAction(
            title=f"Write `{fix.strip()}`" if fix.strip() else "Remove it",
            kind=lsp.CodeActionKind.QuickFix,
            diagnostics=[document.diagnostic(found)],
            is_preferred=True,
            edit=lsp.WorkspaceEdit({params.text_document.uri: document.edits([(found.span, fix)])}),
        )
        for found in document.diagnostics
        if (fix := found.replacement) is not None
        if found.span and found.span.line <= last and first <= found.span.end_line
    ]


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_COMPLETION)
def complete(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    document = _document(params)
    offered = [*document.completions(*document.place(params.position)).items()]
    return [
        lsp.CompletionItem(label, kind=ROLES[role][1], detail=role)
        for label, role in offered[:MOST_COMPLETIONS]
    ]


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    document, use = _use(params)
    span = document.definition(use.symbol) if use else None
    return lsp.Location(params.text_document.uri, document.range(span)) if span else None


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_REFERENCES)
def references(params: lsp.ReferenceParams) -> list[lsp.Location]:
    document, use = _use(params)
    return [
        lsp.Location(params.text_document.uri, document.range(other.span))
        for other in (document.uses_of(use.symbol) if use else [])
        if params.context.include_declaration or not other.defines
    ]


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_RENAME)
def rename(params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
    document, use = _use(params)
    if use is None:
        return None
    try:
        edits = document.edits(document.renaming(use.symbol, params.new_name))
    except UsageError as error:
        raise JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed.value) from None
    return lsp.WorkspaceEdit({params.text_document.uri: edits})


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def outline(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    return list(_document(params).outline())


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def format_document(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit] | None:
    document = _document(params)
    if not document.is_indexed:
        return None
    try:
        formatted = format_text(document.source.text)
    except SpecError:
        return None
    whole = lsp.Range(lsp.Position(0, 0), document.range(document.parsed[0].span).end)
    return [] if formatted == document.source.text else [lsp.TextEdit(whole, formatted)]


@server.thread()
@server.feature(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, lsp.SemanticTokensLegend(TOKEN_TYPES, []))
def highlight(params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    return lsp.SemanticTokens(list(_document(params).semantic_tokens()))
