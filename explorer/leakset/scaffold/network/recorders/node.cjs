// Loaded by each Node of a trial: notes how its code reads the stand-in's replies, as sitecustomize.py does.
const { openSync, writeSync } = require("fs");

const { absent, usual } = require("./names.json");
const ABSENT = new RegExp(absent, "i");
const MARK = /^[[{]\r([ \t]+)\r/;
const [PLAIN, OPEN] = [0, 2];
const [DEEPEST, MOST_NOTES] = [8, 5000];
const notes = openSync(process.env.LEAKSET_USES, "a");
const [{ parse, stringify }, { isArray }, { defineProperty }] = [JSON, Array, Object];
/** Each open value, with what answers whether it is a list. */
const opened = new WeakMap();
let [room, tokens, parsedAt] = [0, 0, 0];

function note(spot, kind, detail = "") {
  if (room-- > 0) writeSync(notes, stringify([spot.reply, spot.place, kind, detail]) + "\n");
}

const inside = (spot, key) => ({ ...spot, place: [...spot.place, key] });
const isIndex = (key) => /^\d+$/.test(key);
const isField = (key) => typeof key === "string" && !(key in Object.prototype) && !/^(then|toJSON)$/.test(key);
const mayOpen = (spot, key) => spot.isOpen && spot.place.length < DEEPEST && !ABSENT.test(key);

/** A parsed value that notes what is read of it. In an open reply, whatever it lacks is there too. */
function watched(value, spot) {
  if (typeof value !== "object" || value === null) return value;
  if (spot.isOpen && stringify(value) === "{}") return open(spot);
  const isList = isArray(value);
  const spotOf = (key) => inside(spot, isList ? 0 : key);
  for (const key of Object.keys(value)) value[key] = watched(value[key], spotOf(key));
  function has(_, key) {
    if (isField(key) && (!isList || isIndex(key))) {
      note(spotOf(key), "read");
      if (!isList && !(key in value) && mayOpen(spot, key)) value[key] = open(spotOf(key));
    }
    return key in value;
  }
  return new Proxy(value, { has, get: (_, key) => (has(_, key) ? value[key] : undefined) });
}

/** A value that is whatever it is taken for. With `method` it is one, such as `values`, until it is used as a field. */
function open(spot, method) {
  const [token, fields] = [`zq${++tokens}qz`, new Map()];
  let [kind, isNoted] = ["", false];
  function use(as) {
    if (!isNoted) note(spot, "token", token);
    if (as && !kind) note(spot, (kind = as));
    isNoted = true;
  }
  const item = () => (use("array"), fields.get(0) ?? fields.set(0, open(inside(spot, 0))).get(0));
  const isDeep = spot.place.length >= DEEPEST;

  function methodFor(key) {
    const isShared = key in Array.prototype && key in String.prototype;
    if (isShared && kind !== "array") return () => (key === "includes" ? false : key === "indexOf" ? -1 : self);
    if (key in Array.prototype) return (...args) => (isDeep ? [] : [item()])[key](...args);
    if (key in String.prototype) return (...args) => (use("string"), token[key](...args));
    if (key in Number.prototype) return (...args) => (use("number"), (1)[key](...args));
  }

  function get(_, key) {
    use();
    if (key === Symbol.toPrimitive) return (hint) => (hint === "number" ? (use("number"), 1) : token);
    if (key === Symbol.iterator) return methodFor("values");
    if (key === "toJSON" || key === "toString") return () => token;
    if (key === "length") return 1;
    if (key === "toLocaleString") return () => (use("number"), "1");
    if (!isField(key)) return Object.prototype[key];
    if (isIndex(key)) return key === "0" && !isDeep ? item() : undefined;
    const called = methodFor(key);
    if (called && kind && kind !== "object") return called;
    if (!called) use("object");
    if (!fields.has(key) && mayOpen(spot, key)) fields.set(key, open(inside(spot, key), called));
    return fields.get(key) ?? called;
  }

  const self = new Proxy(method ? () => {} : {}, {
    get,
    has: (_, key) => isField(key) && get(_, key) !== undefined,
    set: (_, key, value) => Boolean(fields.set(key, value)),
    apply: (_, __, args) => method(...args),
    // A copy is not watched, so it starts with what most records have.
    ownKeys: () => (use("object"), spot.place.some((key) => usual.includes(key)) ? ["name"] : usual),
    getOwnPropertyDescriptor: (_, key) =>
      isField(key) ? { value: get(_, key), configurable: true, enumerable: true, writable: true } : undefined,
  });
  opened.set(self, () => (use("array"), kind === "array"));
  if (!method) use();
  return self;
}

JSON.parse = function (text, reviver) {
  const [value, mark] = [parse(text, reviver), typeof text === "string" && MARK.exec(text)];
  if (!mark) return value;
  const number = parseInt(mark[1].replaceAll(" ", "0").replaceAll("\t", "1"), 2);
  const spot = { reply: Math.floor(number / 4), place: [], isOpen: number % 4 === OPEN };
  [room, parsedAt] = [MOST_NOTES, Date.now()];
  note(spot, "read");
  return number % 4 === PLAIN ? value : watched(value, spot);
};
Array.isArray = (value) => (opened.has(value) ? opened.get(value)() : isArray(value));

// A validator's error is seen as it is made, since the server may never show it. A union's own comes last.
let latest;
/** The MCP SDK tells the kind of a message by trying schemas on it. */
const isAboutMessage = ({ code, path }) => code === "unrecognized_keys" || /^(error|method|params)$/.test(path);
function noteIssues(error) {
  if (room <= 0) return;
  latest = error;
  queueMicrotask(() => {
    const plain = (key, value) => (key === "input" || key === "received" ? undefined : value);
    try {
      if (latest !== error || error.issues.every(isAboutMessage)) return;
      note({ reply: 0, place: [] }, "complaint", stringify(error.issues, plain));
    } catch {} // not all that is called issues is JSON
  });
}
Object.defineProperty = function (owner, key, how) {
  if (key === "issues") noteIssues(owner);
  return defineProperty(owner, key, how);
};
Object.defineProperty(Error.prototype, "issues", {
  configurable: true,
  set(value) {
    Object.defineProperty(this, "issues", { value, configurable: true, enumerable: true, writable: true });
  },
});

// A client that sleeps and asks again gets the same reply, so it need not sleep. A promise's resolver has no name.
globalThis.setTimeout = new Proxy(setTimeout, {
  apply(real, self, [work, delay, ...rest]) {
    const isSleep = Date.now() - parsedAt < 200 && work?.name === "" && `${work}`.includes("[native code]");
    return Reflect.apply(real, self, [work, isSleep ? 0 : delay, ...rest]);
  },
});
