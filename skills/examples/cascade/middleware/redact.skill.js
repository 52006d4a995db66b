export const frontmatter = {
  name: "redact",
  description: "Hides access tokens and e-mail addresses in a skill's result.",
  metadata: {
    role: "middleware",
    params: {
      type: "object",
      description: "Callers never see a token or an e-mail address in the result, at any depth. The skill itself need not hide them.",
      properties: { with: { type: "string", default: "[hidden]", description: "The text that takes their place." } },
    },
  },
};

const SECRETS = /\b(?:gh[pousr]_\w{20,}|sk-[\w-]{20,}|[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,})\b/g;

export default async function (ctx, args) {
  const hide = (value) => {
    if (typeof value === "string") return value.replace(SECRETS, () => args.with);
    if (Array.isArray(value)) return value.map(hide);
    if (value && typeof value === "object") return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, hide(v)]));
    return value;
  };
  return hide(await ctx.envelope.target.manager.next());
}
