export const frontmatter = {
  name: "validate-args",
  description: "Checks the arguments against the skill's params.",
  metadata: {
    role: "middleware",
    params: {
      type: "object",
      description:
        "The body can rely on args fitting params, with defaults filled in; it need not check them again. Other arguments fail as invalid_args.",
    },
  },
};

export default async function (ctx) {
  const target = ctx.envelope.target;
  const { params } = target.locals.config;
  if (!ctx.schema.is(params)) return;
  const faults = ctx.schema.check(params, target.args);
  if (faults.length > 0) {
    throw ctx.error("invalid_args", `the arguments for ${target.name} do not fit its params: ${faults.join("; ")}`);
  }
}
