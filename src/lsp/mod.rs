//! The language server: errors as you type, hover, completion and go to definition.
//!
//! It builds cases as `gtest check` does, and never dispatches one.

mod analysis;
mod completion;
mod document;
mod hover;
mod outline;

use std::collections::{BTreeSet, HashMap};
use std::error::Error;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CompletionOptions, HoverProviderCapability, OneOf, Position, ServerCapabilities, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use serde::Deserialize;
use serde_json::{from_value, json, to_value};

use document::Document;

type Served<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// What we read of a message about a document. The types of `lsp_types` refuse a URI with a raw `[` or
/// `é`, which editors send and expect back as they wrote it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentParams {
    text_document: NamedDocument,
    #[serde(default)]
    content_changes: Vec<lsp_types::TextDocumentContentChangeEvent>,
    #[serde(default)]
    position: Position,
}

#[derive(Deserialize)]
struct NamedDocument {
    uri: String,
    text: Option<String>,
}

pub fn serve(run_compilers: bool) -> Served<()> {
    let (connection, threads) = Connection::stdio();
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(true.into()),
        ..Default::default()
    };
    connection.initialize(to_value(ServerCapabilities {
        text_document_sync: Some(sync.into()),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec![".".into()]),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        ..Default::default()
    })?)?;
    Server { connection, run_compilers, documents: HashMap::new(), stale: BTreeSet::new() }.run()?;
    Ok(threads.join()?)
}

struct Server {
    connection: Connection,
    run_compilers: bool,
    /// By URI.
    documents: HashMap<String, Document>,
    /// Those whose errors have yet to be published.
    stale: BTreeSet<String>,
}

impl Server {
    fn run(mut self) -> Served<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => self.connection.sender.send(self.answer(request).into())?,
                Message::Notification(notification) => {
                    if let Err(error) = self.notice(notification) {
                        eprintln!("gtest lsp: {error}");
                    }
                }
                Message::Response(_) => {}
            }
            // While keystrokes are waiting, their errors would be out of date on arrival.
            while self.connection.receiver.is_empty()
                && let Some(uri) = self.stale.pop_first()
            {
                let document = self.documents.get(&uri);
                let diagnostics =
                    document.map_or(Vec::new(), |document| analysis::errors(document, self.run_compilers));
                let params = json!({"uri": uri, "diagnostics": diagnostics});
                self.connection.sender.send(
                    Notification::new(notification::PublishDiagnostics::METHOD.into(), params).into(),
                )?;
            }
        }
        Ok(())
    }

    fn notice(&mut self, Notification { method, params }: Notification) -> Served<()> {
        let (uri, text) = match method.as_str() {
            notification::DidOpenTextDocument::METHOD | notification::DidCloseTextDocument::METHOD => {
                let NamedDocument { uri, text } = from_value::<DocumentParams>(params)?.text_document;
                (uri, text)
            }
            notification::DidChangeTextDocument::METHOD => {
                let mut changed = from_value::<DocumentParams>(params)?;
                let Some(change) = changed.content_changes.pop() else { return Ok(()) };
                (changed.text_document.uri, Some(change.text))
            }
            // Another open file may use the one that was saved.
            notification::DidSaveTextDocument::METHOD => {
                self.stale.extend(self.documents.keys().cloned());
                return Ok(());
            }
            _ => return Ok(()),
        };
        match text {
            Some(text) => self.documents.insert(uri.clone(), Document::new(&uri, &text)),
            None => self.documents.remove(uri.as_str()),
        };
        self.stale.insert(uri);
        Ok(())
    }

    fn answer(&self, Request { id, method, params }: Request) -> Response {
        let answer: fn(&Server, &Document, usize) -> serde_json::Result<serde_json::Value> =
            match method.as_str() {
                request::HoverRequest::METHOD => {
                    |server, document, at| to_value(hover::hover(document, at, server.run_compilers))
                }
                request::Completion::METHOD => |_, document, at| to_value(completion::complete(document, at)),
                request::GotoDefinition::METHOD => |_, document, at| {
                    to_value(outline::definition(document, at).and_then(|span| document::location(&span)))
                },
                _ => {
                    return Response::new_err(
                        id,
                        ErrorCode::MethodNotFound as i32,
                        format!("gtest does not answer {method}"),
                    );
                }
            };
        let result = from_value::<DocumentParams>(params).and_then(|params| {
            let Some(document) = self.documents.get(params.text_document.uri.as_str()) else {
                return Ok(serde_json::Value::Null);
            };
            answer(self, document, document.offset(params.position))
        });
        match result {
            Ok(result) => Response::new_ok(id, result),
            Err(error) => Response::new_err(id, ErrorCode::InvalidParams as i32, error.to_string()),
        }
    }
}
