// Sets up the globals of one script. Its value is a function that gives worker.py the parts that it needs, by name.
(() => {
  "use strict";
  const { send, noteEnd, leave, start } = globalThis;
  for (const name of ["send", "noteEnd", "leave", "start"]) delete globalThis[name];
  const { parse, stringify } = JSON;
  const { source, tools, stored, maxStoredChars } = parse(start);
  const values = new Map(Object.entries(stored));
  const waiting = new Map();
  let lastId = 0;

  const post = (...message) => send(stringify(message));

  function end(...message) {
    post(...message);
    noteEnd();
  }

  function fail(error) {
    end("failed", error instanceof Error ? `${error}\n${error.stack ?? ""}` : show(error));
  }

  function show(value) {
    return typeof value !== "object" || value instanceof Error ? String(value) : stringify(value);
  }

  // An error would otherwise become {} in JSON, as among the results of Promise.allSettled.
  Object.defineProperty(Error.prototype, "toJSON", { value: Error.prototype.toString, writable: true });

  function call(name, input) {
    // The error is made now, so that its stack has the script's line of the call, and no line of this file.
    const error = new Error();
    Error.captureStackTrace(error, call);
    return new Promise((resolve, reject) => {
      post("call", ++lastId, name, input ?? null);
      waiting.set(lastId, (value, problem) => {
        error.message = `${name} failed: ${problem}`;
        problem === null ? resolve(value) : reject(error);
      });
    });
  }

  // A misspelt tool would otherwise fail with a bare "not a function".
  function listTools(error) {
    if (error instanceof TypeError && error.message === "not a function") {
      error.message += `. The tools are: ${tools.map(({ name }) => name).join(", ")}`;
    }
    return error;
  }

  function text(value) {
    const shown = show(value);
    if (shown) post("text", shown);
  }

  function image(value) {
    const url = value?.type === "image" ? `data:${value.mimeType};base64,${value.data}` : (value?.image_url ?? value);
    if (typeof url !== "string" || !/^data:[^,]*;base64,/.test(url)) {
      throw new TypeError("image() takes a base64 data: URL, an object with one as image_url, or an MCP image block");
    }
    post("image", url.slice(url.indexOf(",") + 1));
  }

  // Yields the outcome of each promise, in the order in which they settle.
  async function* asSettled(promises) {
    const resolvers = [];
    const outcomes = Array.from(promises, (promise, index) => {
      Promise.allSettled([promise]).then(([outcome]) => resolvers.shift()({ index, ...outcome }));
      return new Promise((resolve) => resolvers.push(resolve));
    });
    yield* outcomes;
  }

  Object.assign(globalThis, {
    tools: Object.fromEntries(tools.map(({ name }) => [name, call.bind(null, name)])),
    ALL_TOOLS: tools,
    text,
    notify: text,
    image,
    content: (block) => (block?.type === "image" ? image(block) : text(block?.text ?? block)),
    as_settled: asSettled,
    async stream_settled(promises, callback) {
      for await (const settled of asSettled(promises)) await callback(settled);
    },
    store(key, value) {
      const json = stringify(value);
      if (json === undefined) throw new TypeError("store() takes only what JSON can hold");
      let size = String(key).length + json.length;
      for (const [other, kept] of values) size += other === String(key) ? 0 : other.length + kept.length;
      if (size > maxStoredChars) throw new RangeError(`store() holds ${maxStoredChars} characters in all`);
      values.set(String(key), json);
      post("store", String(key), json);
    },
    load: (key) => (values.has(String(key)) ? parse(values.get(String(key))) : undefined),
    yield_control() {
      post("yield");
    },
    exit() {
      post("exited");
      leave();
    },
    setTimeout(callback, milliseconds) {
      post("timer", ++lastId, Math.min(Math.max(Number(milliseconds) || 0, 0), 2 ** 31));
      waiting.set(lastId, () => callback());
      return lastId;
    },
    clearTimeout(id) {
      if (waiting.delete(id)) post("clear", id);
    },
  });

  const parts = {
    source,
    watch: (promise) => void promise.then(() => end("completed"), (error) => fail(listTools(error))).catch(fail),
    deliver(message) {
      const [id, value, problem] = parse(message);
      const settle = waiting.get(id);
      waiting.delete(id);
      try {
        settle?.(value, problem);
      } catch (error) {
        fail(error);
      }
    },
  };
  return (name) => parts[name];
})();
