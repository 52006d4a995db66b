import { parse } from "./conventional.js";

export const frontmatter = {
  name: "triage",
  description: "Sorts commit subjects into breaking changes, features, fixes and the rest. Use when preparing a release.",
  metadata: {
    tags: ["release"],
    outputs: ["groups"],
    params: {
      type: "object",
      required: ["commits"],
      properties: {
        commits: {
          type: "array",
          items: { type: "string" },
          description: "Commit subjects, one for each commit.",
          examples: [["feat: export to CSV", "fix: crash on empty files"]],
        },
      },
    },
    returns: {
      type: "object",
      required: ["groups"],
      properties: { groups: { type: "object", description: "The subjects under breaking, features, fixes and other." } },
    },
  },
};

export default async function (ctx, args) {
  const groups = { breaking: [], features: [], fixes: [], other: [] };
  for (const { type, breaking, text } of args.commits.map(parse)) {
    const group = breaking ? "breaking" : type === "feat" ? "features" : type === "fix" ? "fixes" : "other";
    groups[group].push(text);
  }
  return { groups };
}
