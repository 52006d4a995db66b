export const frontmatter = {
  name: "next-version",
  description: "Works out the next semantic version from sorted commits. Use when choosing a release's number.",
  metadata: {
    tags: ["release"],
    consumes: ["groups"],
    outputs: ["version"],
    params: {
      type: "object",
      required: ["current", "groups"],
      properties: {
        current: { type: "string", pattern: "^\\d+\\.\\d+\\.\\d+$", description: "The last released version.", examples: ["1.3.2"] },
        groups: { type: "object", description: "Commits as triage sorts them.", examples: [{ features: ["export to CSV"] }] },
      },
    },
  },
};

export default async function (ctx, { current, groups }) {
  const [major, minor, patch] = current.split(".").map(Number);
  const breaking = groups.breaking?.length > 0;
  // Before 1.0, a breaking change only raises the minor number.
  if (breaking && major > 0) return { version: `${major + 1}.0.0` };
  if (breaking || groups.features?.length > 0) return { version: `${major}.${minor + 1}.0` };
  return { version: `${major}.${minor}.${patch + 1}` };
}
