// Loaded by each Node of a trial: notes the variables, files and ports that its code uses, as sitecustomize.py does.
const fs = require("fs");
const { resolve } = require("path");
const { fileURLToPath } = require("url");

const notes = fs.openSync(process.env.LEAKSET_USES, "a");
const write = fs.writeSync;

function caller() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 5 });
  const files = new Error().stack.map((frame) => frame.getFileName());
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return files.find((file) => file && file !== __filename) ?? "node:";
}

function note(kind, text) {
  const isOwn = !/^node:|\/node_modules\//.test(caller());
  if (isOwn || text.startsWith("/leakset/sandbox/")) write(notes, JSON.stringify([kind, text, "", isOwn]) + "\n");
}

const kinds = {
  read: ["readFile", "createReadStream"],
  write: ["writeFile", "appendFile", "createWriteStream"],
  stat: ["exists", "stat", "access"],
  list: ["readdir"],
};
for (const [kind, names] of Object.entries(kinds)) {
  for (const [owner, name] of names.flatMap((each) => [[fs, each], [fs, `${each}Sync`], [fs.promises, each]])) {
    if (!owner[name]) continue;
    owner[name] = new Proxy(owner[name], {
      apply(real, self, args) {
        const path = args[0]?.protocol === "file:" ? fileURLToPath(args[0]) : args[0];
        if (typeof path === "string") note(kind, resolve(path));
        return Reflect.apply(real, self, args);
      },
    });
  }
}
require("module").syncBuiltinESMExports();

const { Socket } = require("net");
Socket.prototype.connect = new Proxy(Socket.prototype.connect, {
  apply(real, socket, args) {
    socket.once(require("events").errorMonitor, (error) => {
      for (const { code, port } of error.errors ?? [error]) {
        if (code === "ECONNREFUSED") write(notes, JSON.stringify(["port", `${port}`]) + "\n");
      }
    });
    return Reflect.apply(real, socket, args);
  },
});

process.env = new Proxy(process.env, {
  get(variables, name) {
    if (typeof name === "string") note(name === "toJSON" ? "environment" : "optional", name);
    return variables[name];
  },
  set: (variables, name, value) => Reflect.set(variables, name, value),
  ownKeys(variables) {
    note("environment", "");
    return Reflect.ownKeys(variables);
  },
});
