export const frontmatter = {
  name: "validate-returns",
  description: "Checks the result against the skill's returns and outputs.",
  metadata: {
    role: "middleware",
    params: {
      type: "object",
      description:
        "The result must fit returns, and be an object with every key that outputs lists. Any other result fails as invalid_result.",
    },
  },
};

export default async function (ctx) {
  const target = ctx.envelope.target;
  const result = await target.manager.next();
  const faults = ctx.schema.checkResult(target.locals.config, result);
  if (faults.length > 0) {
    throw ctx.error("invalid_result", `the result of ${target.name} breaks its contract: ${faults.join("; ")}`);
  }
}
