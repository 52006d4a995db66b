// Reads a Conventional Commits subject, such as `feat(api)!: drop v1`.
export function parse(subject) {
  const [, type, bang, text] = /^(\w+)(?:\([^)]*\))?(!)?:\s*(.+)$/.exec(subject.trim()) ?? [];
  return { type: type?.toLowerCase(), breaking: bang === "!", text: text ?? subject.trim() };
}
