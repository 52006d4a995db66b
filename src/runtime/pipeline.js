// Runs one skill's middleware around its body. It all shares one realm, so that middleware can change
// the target's arguments in place. `send` and `ask` are the only ways out, and skills never see them.
(send, ask, plan) => {
  "use strict";
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let lastId = 0;

  const error = (kind, message) => Object.assign(new Error(message), { kind });
  const opened = ({ value, error: failure }) => {
    if (failure) throw error(failure.kind, failure.message);
    return value;
  };
  // `by` is the index of the middleware that acts, or -1 for the skill itself.
  const tell = (op, by, data) => send(0, op, by, stringify(data ?? null));
  const host = (op, by, data) =>
    new Promise((resolve) => {
      send(++lastId, op, by, stringify(data ?? null));
      waiting.set(lastId, resolve);
    }).then(opened);
  const now = (op, data) => opened(parse(ask(op, stringify(data))));

  const show = (value) => {
    try {
      return typeof value === "object" && !(value instanceof Error) ? stringify(value) : String(value);
    } catch {
      return String(value);
    }
  };
  const log = (...values) => tell("log", -1, values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  globalThis.structuredClone ??= (value) => parse(stringify(value));
  // An error in a timer has no caller to go to, so it fails the run.
  let crash;
  const crashed = new Promise((_, reject) => (crash = reject));
  globalThis.setTimeout = (work, ms, ...args) => {
    host("sleep", -1, Number(ms) || 0).then(() => work(...args), () => {}).catch(crash);
    return lastId;
  };
  globalThis.clearTimeout = (id) => void waiting.delete(id);

  const schema = Object.freeze({
    is: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
    check: (schema, value) => now("check", { schema, value }),
    checkResult: (config, value) => now("check-result", { config, value }),
  });
  const context = (name, by, args, config) => ({
    name, args, error, schema,
    request: plan.request ?? undefined,
    locals: { config, result: undefined },
    envelope: {},
    manager: { invoke: async (name, args) => host("invoke", by, { name: String(name), args }) },
  });
  const self = context(plan.name, -1, plan.args, plan.config);

  // Until middleware replaces it, the prompt is rendered from the arguments as they are now. Text put
  // around it is kept apart, so that it stays current and the additions are never expanded.
  let around = ["", ""];
  let replaced;
  const rendered = () => now("render", { args: self.args, config: self.locals.config });
  if (plan.steps.some((step) => step.body && !step.module)) {
    Object.defineProperty(self.locals, "prompt", {
      enumerable: true,
      get: () => replaced ?? around[0] + rendered() + around[1],
      set(text) {
        const [whole, core] = [String(text ?? ""), rendered()];
        const at = core ? whole.indexOf(core) : -1;
        replaced = at < 0 ? whole : undefined;
        if (at >= 0) around = [whole.slice(0, at), whole.slice(at + core.length)];
      },
    });
  }

  const exported = async ({ module }) => {
    const work = (await import(module)).default;
    if (typeof work !== "function") throw error("invalid_skill", `${module} has no default export to run`);
    return work;
  };

  const body = async (step) =>
    step.module ? (await exported(step))(self, self.args) : host("converse", -1, { args: self.args, config: self.locals.config, prompt: self.locals.prompt });

  async function middleware(step, by, next) {
    if (!step.module) {
      const { args, locals } = self;
      const wish = await host("consult", by, { skill: plan.name, args, prompt: locals.prompt, result: locals.result });
      if (wish.args) self.args = wish.args;
      if (wish.prompt) locals.prompt = wish.prompt;
      return wish.result ?? undefined;
    }
    const ctx = context(step.name, by, step.args, step.config);
    ctx.envelope.target = {
      name: plan.name, request: self.request, envelope: self.envelope, error, schema,
      get args() { return self.args; },
      set args(value) { self.args = value; },
      get locals() { return self.locals; },
      set locals(value) { Object.assign(self.locals, value); },
      manager: {
        next,
        invoke: async (name, args) => host("invoke-as-target", by, { name: String(name), args }),
        abort: () => tell("abort", by),
      },
    };
    return (await exported(step))(ctx, step.args);
  }

  class Watched extends Promise {
    then(...handlers) {
      this.isWatched = true;
      return super.then(...handlers);
    }
  }

  async function from(start) {
    for (let index = start; index < plan.steps.length; index++) {
      const step = plan.steps[index];
      if (step.body) {
        const result = await body(step);
        if (result !== undefined) self.locals.result = result;
        continue;
      }
      let rest;
      let restIsDone = false;
      let value;
      tell("enter", index);
      try {
        value = await middleware(step, index, () => (rest = Watched.resolve(from(index + 1).finally(() => (restIsDone = true)))));
        // Middleware that started the rest and did not wait for it must neither cut it short nor lose its error.
        if (value === undefined && rest && !(restIsDone && rest.isWatched)) await rest;
      } catch (thrown) {
        tell("leave", index, { error: { kind: thrown?.kind ?? "threw", message: show(thrown?.message ?? thrown) } });
        throw thrown;
      }
      tell("leave", index, { value });
      if (value !== undefined) return (self.locals.result = value);
      if (rest) break;
    }
    return self.locals.result;
  }

  return {
    done: Promise.race([from(0), crashed]).then((result) => stringify(result) ?? "null"),
    isWaiting: () => waiting.size > 0,
    settle(id, json) {
      waiting.get(id)?.(parse(json));
      waiting.delete(id);
    },
  };
}
