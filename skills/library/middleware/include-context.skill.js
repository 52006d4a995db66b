export const frontmatter = {
  name: "include-context",
  description: "Adds the project's context skills to the prompt.",
  "allowed-tools": "skill-list",
  metadata: {
    role: "middleware",
    params: {
      type: ["object", "array", "string"],
      description:
        "The body of each skill with `role: context` follows a markdown skill's prompt, so the skill need not repeat it. Code finds the same text in ctx.locals.context. A name or a list of names is short for `names`.",
      properties: {
        names: { type: "array", items: { type: "string" }, description: "Only these context skills, in this order." },
        tags: { type: "array", items: { type: "string" }, description: "Only those with one of these tags." },
      },
    },
  },
};

export default async function (ctx, args) {
  const { names, tags } = ctx.schema.is(args) ? args : { names: [args].flat() };
  const all = await ctx.manager.invoke("skill-list", { role: "context", with_body: true });
  const named = (name) => {
    const skill = all.find((skill) => skill.name === name);
    if (!skill) throw ctx.error("invalid_skill", `include-context names \`${name}\`, which is no skill with role: context`);
    return skill;
  };
  const { locals, name } = ctx.envelope.target;
  const chosen = (names?.map(named) ?? all).filter((skill) => skill.name !== name && (!tags || skill.tags.some((tag) => tags.includes(tag))));
  locals.context = chosen.map((skill) => `## ${skill.name}\n\n${skill.body}`).join("\n\n");
  if (locals.prompt !== undefined && locals.context) locals.prompt += `\n\n${locals.context}`;
}
