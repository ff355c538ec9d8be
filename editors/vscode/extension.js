const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("mdpspec").get("path");
  const options = { documentSelector: [{ language: "mdpspec" }] };
  client = new LanguageClient("mdpspec", "mdpspec", { command, args: ["lsp"] }, options);
  return client.start();
};

exports.deactivate = () => client?.stop();
