export const frontmatter = {
  name: "time-limit",
  description: "Stops the skill when it takes too long.",
  metadata: {
    role: "middleware",
    params: {
      type: "object",
      description: "When the time is up, the skill's model calls and commands are stopped, and the call fails as limit. Files already written stay.",
      properties: { seconds: { type: "number", exclusiveMinimum: 0, default: 60, description: "The time allowed, waits included." } },
    },
  },
};

export default async function (ctx, { seconds }) {
  const target = ctx.envelope.target;
  const deadline = Date.now() + seconds * 1000;
  const tooLate = () => ctx.error("limit", `${target.name} took more than its time limit of ${seconds} s`);
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => {
      reject(tooLate());
      target.manager.abort();
    }, seconds * 1000);
  });
  try {
    const result = await Promise.race([late, target.manager.next()]);
    // Code that never pauses gives the timer no turn.
    if (Date.now() > deadline) throw tooLate();
    return result;
  } finally {
    clearTimeout(timer);
  }
}
