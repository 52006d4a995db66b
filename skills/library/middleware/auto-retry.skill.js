export const frontmatter = {
  name: "auto-retry",
  description: "Runs the skill again when it fails.",
  metadata: {
    role: "middleware",
    params: {
      type: "object",
      description:
        "The body may run several times for one call, so its side effects must be safe to repeat. The last failure is the one that the caller sees.",
      properties: {
        attempts: { type: "integer", minimum: 1, maximum: 20, default: 3, description: "How many runs in all." },
        delay_ms: { type: "number", minimum: 0, default: 0, description: "The wait before the second run; it doubles each time." },
        on: {
          type: "array",
          items: { type: "string" },
          default: ["threw", "invalid_result", "io", "limit"],
          description: "The kinds of failure that are worth another run.",
        },
      },
    },
  },
};

export default async function (ctx, args) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await ctx.envelope.target.manager.next();
    } catch (error) {
      if (attempt >= args.attempts || !args.on.includes(error?.kind ?? "threw")) throw error;
      console.log(`attempt ${attempt} of ${args.attempts} failed: ${error?.message ?? error}`);
      await new Promise((resolve) => setTimeout(resolve, args.delay_ms * 2 ** (attempt - 1)));
    }
  }
}
