// @ts-check
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const [command, ...args] = vscode.workspace.getConfiguration("gtest").get("command", ["gtest", "lsp"]);
  client = new LanguageClient("gtest", { command, args }, { documentSelector: [{ language: "gtest" }] });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
