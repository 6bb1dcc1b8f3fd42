// Runs the web worker of Perfetto's user interface under node.
// Usage: node perfetto.js BUNDLE_FOLDER; requests on stdin, replies on stdout, both as protobuf.
const fs = require("fs");
const path = require("path");
const v8 = require("v8");
const vm = require("vm");

// Optimizing the WebAssembly takes longer than it saves on traces of this size.
v8.setFlagsFromString("--liftoff-only");

const folder = process.argv[2];
const read = (name) => fs.readFileSync(path.join(folder, path.basename(name)));
const replies = [];

// The worker fetches its WebAssembly, and is ready some turns of the event loop later.
const worker = {
  console: { ...console, log: console.error },
  crypto: globalThis.crypto,
  location: { href: "file:///" },
  WorkerGlobalScope: function () {},
  XMLHttpRequest: class {
    open(_, url) { this.url = url; }
    send() { this.response = new Uint8Array(read(this.url)).buffer; }
  },
  performance, TextDecoder, TextEncoder, Uint8Array, setTimeout, clearTimeout,
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

process.once("beforeExit", () => {
  const port = { postMessage: (reply) => replies.push(Buffer.from(reply)) };
  worker.onmessage({ data: port });
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  process.stdout.write(Buffer.concat(replies));
});
