export const frontmatter = {
  name: "plan-commit",
  description: "Commits the files that a plan's earlier steps changed, and no others. It needs no model.",
  "allowed-tools": "shell(git *)",
  metadata: {
    tags: ["git"],
    outputs: ["commit", "files"],
    params: {
      type: "object",
      required: ["message"],
      properties: {
        message: { type: "string", minLength: 1, description: "The commit message." },
        changed_files: { type: "array", items: { type: "string" }, default: [], description: "What to commit. A plan fills it in." },
      },
    },
  },
};

const quoted = (text) => "'" + text.replaceAll("'", "'\\''") + "'";

export default async function (ctx, { message, changed_files }) {
  const git = async (...words) => {
    const command = ["git", ...words.map(quoted)].join(" ");
    const { stdout, stderr, exit_code } = await ctx.manager.invoke("shell", { command });
    if (exit_code !== 0) throw ctx.error("threw", `git ${words[0]} failed: ${(stderr || stdout).trim()}`);
    return stdout;
  };
  const exactly = (paths) => ["--", ...paths.map((path) => `:(literal)${path}`)];

  // With no paths, git would take every file. It leaves out those that are ignored or as they were.
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"];
  const listed = changed_files.length ? await git(...status, ...exactly(changed_files)) : "";
  const files = listed.split("\0").filter(Boolean).map((line) => line.slice("XY ".length));
  if (!files.length) throw ctx.error("threw", "the earlier steps changed nothing that could be committed");

  await git("add", "--all", ...exactly(files));
  await git("commit", "--message", message, ...exactly(files));
  return { commit: (await git("rev-parse", "--short", "HEAD")).trim(), files };
}
