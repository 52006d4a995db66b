// Runs one skill's middleware around its body. They all share one realm, so that middleware can
// change the skill's arguments in place.
//
// `send` and `query` are the only ways out of the engine, and skills never see them. protocol.rs
// lists their operations, and plan.rs describes `plan`.
(send, query, plan) => {
  "use strict";
  // Taken now, because a skill could replace them.
  const { parse, stringify } = JSON;

  // Talking to the host

  // A message comes from the middleware at some index of `plan.steps`, or from the skill itself.
  const SKILL_ITSELF = -1;
  const NO_ANSWER = 0;
  // By message id, the function that takes its answer.
  const waiting = new Map();
  let lastId = 0;

  const error = (kind, message) => Object.assign(new Error(message), { kind });

  function unwrap(answer) {
    if (answer.error) throw error(answer.error.kind, answer.error.message);
    return answer.value;
  }

  function notify(op, sender, data) {
    send(NO_ANSWER, op, sender, stringify(data ?? null));
  }

  function request(op, sender, data) {
    const answer = new Promise((resolve) => {
      lastId += 1;
      send(lastId, op, sender, stringify(data ?? null));
      waiting.set(lastId, resolve);
    });
    return answer.then(unwrap);
  }

  function requestSync(op, data) {
    return unwrap(parse(query(op, stringify(data))));
  }

  // The globals that skills expect and the engine lacks

  function show(value) {
    try {
      const isData = typeof value === "object" && !(value instanceof Error);
      return isData ? stringify(value) : String(value);
    } catch {
      return String(value);
    }
  }

  const log = (...values) => notify("log", SKILL_ITSELF, values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };
  globalThis.structuredClone ??= (value) => parse(stringify(value));

  // An error in a timer has no caller to go to, so it fails the run.
  let failRun;
  const timerFailure = new Promise((_, reject) => {
    failRun = reject;
  });
  globalThis.setTimeout = (callback, ms, ...args) => {
    const ignore = () => {};
    request("sleep", SKILL_ITSELF, Number(ms) || 0)
      .then(() => callback(...args), ignore)
      .catch(failRun);
    return lastId;
  };
  globalThis.clearTimeout = (id) => {
    waiting.delete(id);
  };

  // The `ctx` that a skill or middleware is called with

  const schema = Object.freeze({
    is: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
    check: (schema, value) => requestSync("check", { schema, value }),
    checkResult: (config, value) => requestSync("check-result", { config, value }),
  });

  function newContext(name, sender, args, config) {
    return {
      name,
      args,
      error,
      schema,
      request: plan.request ?? undefined,
      locals: { config, result: undefined },
      envelope: {},
      manager: {
        invoke: async (name, args) => request("invoke", sender, { name: String(name), args }),
      },
    };
  }

  const skill = newContext(plan.name, SKILL_ITSELF, plan.args, plan.config);

  // `ctx.envelope.target`: the skill, as the middleware at this index sees it.
  function newTarget(index, next) {
    return {
      name: plan.name,
      request: skill.request,
      envelope: skill.envelope,
      error,
      schema,
      get args() {
        return skill.args;
      },
      set args(value) {
        skill.args = value;
      },
      get locals() {
        return skill.locals;
      },
      set locals(value) {
        Object.assign(skill.locals, value);
      },
      manager: {
        next,
        invoke: async (name, args) =>
          request("invoke-as-target", index, { name: String(name), args }),
        abort: () => notify("abort", index),
      },
    };
  }

  // `locals.prompt` is rendered each time that it is read, so it follows changes to the arguments.
  // Text that middleware puts around it is kept apart, and its directives are never expanded. Any
  // other assignment replaces the prompt for good.
  function definePrompt() {
    let prefix = "";
    let suffix = "";
    let replacement;
    const render = () => requestSync("render", { args: skill.args, config: skill.locals.config });

    Object.defineProperty(skill.locals, "prompt", {
      enumerable: true,
      get: () => replacement ?? prefix + render() + suffix,
      set(value) {
        const text = String(value ?? "");
        const rendered = render();
        const start = rendered ? text.indexOf(rendered) : -1;
        if (start < 0) {
          replacement = text;
          return;
        }
        replacement = undefined;
        prefix = text.slice(0, start);
        suffix = text.slice(start + rendered.length);
      },
    });
  }

  const isMarkdown = plan.steps.some((step) => step.kind === "body" && !step.module);
  if (isMarkdown) definePrompt();

  // The steps

  async function importDefault(module) {
    const exported = (await import(module)).default;
    if (typeof exported !== "function") {
      throw error("invalid_skill", `${module} has no default export to run`);
    }
    return exported;
  }

  async function runBody(step) {
    if (step.module) {
      const body = await importDefault(step.module);
      return body(skill, skill.args);
    }
    const { args, locals } = skill;
    const body = { args, config: locals.config, prompt: locals.prompt };
    return request("converse", SKILL_ITSELF, body);
  }

  async function runCodeMiddleware(step, index, next) {
    const ctx = newContext(step.name, index, step.args, step.config);
    ctx.envelope.target = newTarget(index, next);
    const middleware = await importDefault(step.module);
    return middleware(ctx, step.args);
  }

  async function runMarkdownMiddleware(index) {
    const { args, locals } = skill;
    const target = { skill: plan.name, args, prompt: locals.prompt, result: locals.result };
    const changes = await request("consult", index, target);
    if (changes.args) skill.args = changes.args;
    if (changes.prompt) locals.prompt = changes.prompt;
    return changes.result ?? undefined;
  }

  // A promise that knows whether anyone has awaited it.
  class Watched extends Promise {
    then(...handlers) {
      this.isWatched = true;
      return super.then(...handlers);
    }
  }

  // Runs the steps from `start` on, and gives the result. Middleware ends the run by returning a
  // value. If it calls `next`, that runs the later steps; otherwise they run after it.
  async function runSteps(start) {
    for (let index = start; index < plan.steps.length; index++) {
      const step = plan.steps[index];
      if (step.kind === "body") {
        const result = await runBody(step);
        if (result !== undefined) skill.locals.result = result;
        continue;
      }

      let laterSteps;
      let laterStepsEnded = false;
      const next = () => {
        const running = runSteps(index + 1).finally(() => {
          laterStepsEnded = true;
        });
        laterSteps = Watched.resolve(running);
        return laterSteps;
      };

      let value;
      notify("enter", index);
      try {
        if (step.module) {
          value = await runCodeMiddleware(step, index, next);
        } else {
          value = await runMarkdownMiddleware(index);
        }
        // Middleware that called `next` and did not await it must neither cut the later steps
        // short nor lose their error.
        const wasAwaited = laterStepsEnded && laterSteps.isWatched;
        if (value === undefined && laterSteps && !wasAwaited) await laterSteps;
      } catch (thrown) {
        const kind = thrown?.kind ?? "threw";
        const message = show(thrown?.message ?? thrown);
        notify("leave", index, { error: { kind, message } });
        throw thrown;
      }
      notify("leave", index, { value });

      if (value !== undefined) {
        skill.locals.result = value;
        return value;
      }
      if (laterSteps) break;
    }
    return skill.locals.result;
  }

  return {
    done: Promise.race([runSteps(0), timerFailure]).then((result) => stringify(result) ?? "null"),
    isWaiting: () => waiting.size > 0,
    settle(id, json) {
      waiting.get(id)?.(parse(json));
      waiting.delete(id);
    },
  };
}
