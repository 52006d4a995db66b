export const frontmatter = {
  name: {{name}},
  description: {{description|Greets someone by name. Use when a greeting is wanted.}},
  metadata: {
    params: {
      type: "object",
      properties: { who: { type: "string", description: "The person to greet.", default: "world" } },
    },
    returns: { type: "string", description: "The greeting, on one line." },
  },
};

export default async function (ctx, args) {
  return `Hello, ${args.who}!`;
}
