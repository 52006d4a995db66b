// A skill switches this on with `{{title}}: true` in its metadata, or in a main skill's.
export const frontmatter = {
  name: {{name}},
  description: {{description|Trims the space around a skill's text result.}},
  metadata: {
    role: "middleware",
    params: { type: "object", description: "A result that is text reaches the caller trimmed. Other results pass unchanged." },
  },
};

export default async function (ctx, args) {
  const target = ctx.envelope.target;
  // Change target.args or target.locals here, before the skill runs.
  const result = await target.manager.next();
  return typeof result === "string" ? result.trim() : result;
}
